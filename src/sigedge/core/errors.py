"""The error that users see."""


class SigedgeError(Exception):
    """Base of every error that a user can cause. Its message names the cause and the remedy."""
