"""Trials on made-up images, which refuse wrong settings and distrust wrong fast paths."""
