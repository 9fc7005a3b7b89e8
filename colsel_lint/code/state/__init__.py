"""What the interpreter knows: sets of rows, values, what each branch changed, and what has happened."""
