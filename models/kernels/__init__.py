"""The fast forms of the networks' layers. Tests hold each to plain PyTorch."""
