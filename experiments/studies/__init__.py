"""A folder for each kind of run, with its runner and its pictures."""
