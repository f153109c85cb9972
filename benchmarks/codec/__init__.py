"""The ultrasound codec beside its peers."""
