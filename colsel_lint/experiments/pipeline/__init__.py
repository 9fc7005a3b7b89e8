"""Turns a plan into a scikit-learn pipeline. Only what no library offers is written here."""
