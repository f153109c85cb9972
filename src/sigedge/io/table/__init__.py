"""From columns to a recording: which one is time or axis, which are signals, and where the gaps are."""
