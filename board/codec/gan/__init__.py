"""The neural base layer of lossy packets."""
