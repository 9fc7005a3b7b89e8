"""The scores that a program computed, each with its folds and its metric."""
