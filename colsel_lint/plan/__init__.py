"""What a user declares about a table and a model.

`file/` reads a plan file as a `Plan`, which holds the columns' `Roles`, a `Policy` and a `Procedure`. `live/` reads a
scikit-learn estimator as a `Procedure` too. `methods/` lists the steps and models that a procedure may name.
`procedure_facts.py` turns a procedure into the `Workflow` that the leak rules judge.
"""
