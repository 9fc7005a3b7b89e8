"""Audits a program by watching it run.

`launching` runs it, and `recording` logs its calls. Afterwards `following` links the matrices of those calls by their
values, `scoring` finds the scores, and `facts` turns both into a Workflow. `refitting` prepares the corrected score,
`auditing` gives everything to the rules, and `plan_writing` saves it as a plan.
"""
