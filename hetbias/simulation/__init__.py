"""Simulation studies. Designs, drawing, fitting and measures import NumPy alone."""
