"""Did you mean: spelling, learned from what people write."""
