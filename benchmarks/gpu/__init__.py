"""`check-gpu`: all that needs an NVIDIA GPU, run on this machine's."""
