"""The ultrasound codec: its archive format, its coders and its runner. See docs/ultrasound.md."""
