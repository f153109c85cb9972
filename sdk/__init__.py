"""The methods and their training."""
