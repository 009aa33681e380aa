"""The panels that compute in the reader's browser."""
