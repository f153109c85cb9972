"""Stages, and the chain that joins them for the API, the command and the daemon. See docs/pipelines.md."""
