"""Files of named arrays, and how such arrays make a recording."""
