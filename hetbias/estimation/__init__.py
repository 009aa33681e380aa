"""Maximum likelihood for the logistic-normal model, on many data sets at once. NumPy only."""

INFERENCES = ("adjusted", "wald")
