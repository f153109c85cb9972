"""The classical methods that a user would pick instead."""
