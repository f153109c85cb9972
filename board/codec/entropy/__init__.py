"""The entropy coders, which turn planes of integers into bytes."""
