"""Settings: from YAML files and the command line to frozen, checked values."""
