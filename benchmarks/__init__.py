"""Latency and accuracy, measured beside the peers."""
