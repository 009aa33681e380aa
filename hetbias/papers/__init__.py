"""The two papers' printed tables, and how our values compare with them."""
