"""The daemon: pipelines that run beside the sensor. See docs/daemon.md."""
