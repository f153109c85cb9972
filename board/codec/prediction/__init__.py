"""Integer linear prediction, and the lossless coding that rests on it."""
