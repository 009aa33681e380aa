"""The bias in closed form, by series and by exact integration. NumPy only."""
