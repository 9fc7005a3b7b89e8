"""Find, confirm and word the relations among columns, and choose what to keep."""
