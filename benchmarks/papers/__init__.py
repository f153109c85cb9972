"""`sigedge bench --papers`: the five papers' experiments. They need torch."""
