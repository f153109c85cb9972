"""`sigedge bench`: what a model costs and gains on this machine. It needs no torch."""
