"""What is measured on a trained network: predictions, metrics and test conditions."""
