"""Turns a plan's steps and model into a scikit-learn pipeline. Start at `plan_pipeline.py`."""
