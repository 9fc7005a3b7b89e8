"""Arrays in, numbers out. No names, files or messages."""
