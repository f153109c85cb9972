"""What the training of all neural denoisers shares: examples, losses, bundling and the verdict."""
