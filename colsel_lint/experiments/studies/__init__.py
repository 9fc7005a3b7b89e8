"""Turns a plan or a live estimator into a `Study`: rows, a pipeline and folds that are ready to run."""
