"""The detectors. Each is a generator of attempts, likeliest first, and knows nothing of the others."""
