"""Learning by likeness."""
