"""Single-channel blind deconvolution: the published search, and the network that replaces it."""
