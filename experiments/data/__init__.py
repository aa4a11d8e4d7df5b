"""Data sets: their files, their tensors, and what is done to them before training."""
