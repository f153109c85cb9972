"""The default base layer of lossy packets."""
