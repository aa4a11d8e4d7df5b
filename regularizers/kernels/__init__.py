"""The fast forms of the regularizers. Tests hold each to its plain definition."""
