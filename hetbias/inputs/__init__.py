"""From a file or a frame, and a formula, to a model's arrays."""
