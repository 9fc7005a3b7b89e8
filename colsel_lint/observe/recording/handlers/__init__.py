"""What is recorded of each kind of call."""
