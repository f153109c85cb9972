"""The 1-D CycleGAN, for noisy and clean recordings that are not paired."""
