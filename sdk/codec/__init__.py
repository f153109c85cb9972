"""The GAN codec: its networks, losses and training."""
