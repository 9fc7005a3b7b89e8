"""The record that describes one class or function of another library."""

from typing import Literal, NamedTuple

ClassKind = Literal[
    "select",  # keeps some columns
    "prepare",  # learns from rows, and changes columns
    "resample",  # adds rows, or removes those that are hard to classify
    "stateless",  # learns nothing, or only which labels exist
    "model",
    "inference",  # a model with p-values, built from a target and columns
    "formula",  # the same, built from a formula and a table
    "survival",  # the same, fitted on a table that holds the times and events
    "pipeline",  # fits the estimators that it holds
    "columns",  # the same, each on some of the columns
    "frozen",  # holds a fitted estimator, and never fits it again
    "search",
    "study",  # a search that calls an objective function
    "folds",
    "evaluator",  # scores a table of predictions
    "network",  # trained by a loop that the user writes
]
FunctionKind = Literal[
    "split",  # arrays into training and test rows
    "split-table",  # one table, with the two sides returned by name
    "split-dataset",  # one data set, with the parts returned in order
    "cross-validate",
    "booster-cv",
    "booster-train",
    "dataset",  # wraps features and a target
    "batches",  # iterates over a data set
    "metric",
    "rank",  # scores columns against the target
    "associate",  # relates any two columns
    "compare",  # tests whether samples differ
    "rescale",  # fits an unsupervised step and applies it
    "fit",  # fits a step and returns it
    "apply",  # applies what a "fit" function returned
    "fit-and-apply",  # selects columns and returns the table
    "experiment",  # splits a table, and prepares and scores models on it
    "bootstrap",
    "shuffle",
    "design",  # makes the target and the features from a formula
    "clone",
    "explain",  # wraps a fitted model, to rank its columns
    "importance",
    "optimize",  # minimises an objective function
    "summary",  # shows p-values
    "read",
    "query",  # reads from a database
    "archive",  # reads a file of several arrays
    "write",  # the path comes first
    "dump",  # the object comes first
    "settings",  # reads a YAML, TOML or JSON file
    "blank",  # makes an array that holds no data yet
    "positions",  # makes or draws row numbers
    "node",  # a function with named inputs and outputs
]


class Entry(NamedTuple):
    kind: ClassKind | FunctionKind
    saw_target: bool = False  # whether fitting it uses the target
    method: str | None = None  # the plan's nearest short name for the step, model or folds
    undersamples: bool = False  # it learns nothing, but drops rows of the larger classes at random


STATELESS = Entry("stateless")
MODEL = Entry("model", True)
