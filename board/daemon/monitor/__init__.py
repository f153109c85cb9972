"""Watching the daemon: its report, metrics and page."""
