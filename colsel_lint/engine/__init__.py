"""Runs the rules over shared measurements, and applies waivers and baselines."""
