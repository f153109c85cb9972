"""`sigedge bench --papers`: the five papers' experiments. Each module has `findings(plan)`, and needs torch."""
