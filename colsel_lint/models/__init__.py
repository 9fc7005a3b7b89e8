"""The declared or fitted model: its design matrix, its fit, and what is wrong with its terms."""
