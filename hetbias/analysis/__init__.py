"""Fitting a user's own data: from a file and a formula to a summary."""
