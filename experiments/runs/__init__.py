"""Runs: their keys, their store, and planning and launching them."""
