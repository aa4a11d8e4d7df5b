"""`make bench`: ours beside plain PyTorch, in one run."""
