"""Deployment folders as the board sees them: their records, and the ways to run their model."""
