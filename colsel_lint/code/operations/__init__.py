"""What the functions and methods of libraries do to values."""
