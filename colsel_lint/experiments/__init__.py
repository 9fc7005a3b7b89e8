"""Replays a procedure on its table, to measure what its faults do to the numbers.

The way from a plan or an estimator to a corrected score:

1. `runner.py` is what rules call. It runs each experiment once, on the audit's `Inputs`.
2. `studies/` makes a `Study` of the plan or the estimator. It draws the `rows/` and, for a plan, builds a scikit-learn
   `pipeline/` from library classes and our own `estimators/`.
3. The study fits and scores that pipeline by `evaluation/`, with any choice of its faults left in or corrected.
4. `analyses/` and `inference/` compare those fits, and put the result into words, evidence and figures.

`sklearn_steps.py` offers our estimators to users' own pipelines.
"""
