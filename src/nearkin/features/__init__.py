"""Items to vectors. Every feature keeps its name."""
