"""One module for each rule: its manual page, its defaults and its logic."""
