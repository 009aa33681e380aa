"""`fit`, and everything that can be asked of its result."""
