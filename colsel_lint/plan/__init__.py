"""The plan file, and the Workflow record that plans, estimators and code all yield."""
