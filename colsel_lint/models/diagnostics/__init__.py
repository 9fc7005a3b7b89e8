"""What is wrong with a model's terms: aliasing, inflated variances, separation and reversed signs."""
