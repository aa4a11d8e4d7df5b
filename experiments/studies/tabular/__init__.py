"""The studies of Positive-incentive Noise that train no network."""
