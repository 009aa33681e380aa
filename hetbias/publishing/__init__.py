"""Running the notebooks, and turning their outputs into a book or a report."""
