"""How numbers look: words, tables and plots."""
