"""What is kept on disk: keys, run folders and records, rows of results, and plans."""
