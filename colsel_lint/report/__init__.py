"""Plots, HTML, PDF and sign-off."""
