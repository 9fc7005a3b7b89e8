"""A reviewer's decision as an in-toto statement, signed with an SSH key."""
