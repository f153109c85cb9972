"""The `sigedge` command."""
