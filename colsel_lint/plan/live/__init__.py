"""Reads a user's own scikit-learn objects, without fitting or changing them."""
