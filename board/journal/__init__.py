"""The daemon's rotating files. See docs/daemon-formats.md."""
