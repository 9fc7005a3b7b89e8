"""The keys of a plan, section by section. Those that describe the procedure are in procedure_keys.py."""

from typing import get_args

from colsel_lint.plan.values import Parameter
from colsel_lint.result import Purpose, Severity
from colsel_lint.table.options import DateOrder

POLICY = {
    "rules": Parameter("Severity and settings, by rule", "table"),
    "waivers": Parameter("Findings that are accepted", "tables"),
}

PLAN = {
    "data": Parameter("The table: a file, a folder of Parquet files, a glob, or an s3:// or gs:// address", "name"),
    "target": Parameter("The column to predict", "name"),
    "formula": Parameter("The model's terms, such as `y ~ age + C(race) * smoke`. It gives the target", "name"),
    "weights": Parameter("The column of each row's weight in the fit", "name"),
    "offset": Parameter("The column that enters the model with a coefficient of 1", "name"),
    "event": Parameter(
        "For a Cox model, the column that says whether the event was seen; the target is the time", "name"
    ),
    "positive": Parameter(
        "The class that is predicted and scored, or the value of `event` that is the event. Without it, 1, true, "
        "a word such as yes or dead, or else the rarer class",
        "label",
    ),
    "force": Parameter("Columns that no selection step may remove", "names"),
    "purpose": Parameter("`interpret` when coefficients will be read", "choice", "predict", get_args(Purpose)),
    "features": Parameter("The model's columns. Without it, all that have no other role", "names"),
    "exclude": Parameter("Columns that the model does not use", "names"),
    "categorical": Parameter("Numbers that are codes", "names"),
    "keep": Parameter("Columns that are never advised away", "names"),
    "group": Parameter("The column that says which rows belong together", "name"),
    "time": Parameter("The column of dates, when the model will be used on later rows", "name"),
    "serving_data": Parameter("Rows that the model will meet in use", "name"),
    "code": Parameter("Scripts, notebooks or folders to check, and to hold against this plan", "names"),
    "read": Parameter("How to read the table", "table"),
    "steps": Parameter("What is done to the columns before the model, in order", "tables"),
    "model": Parameter("The model", "table"),
    "validation": Parameter("How rows are held out", "table"),
    "reporting": Parameter("Which numbers are reported", "table"),
    "costs": Parameter("A cost for each column: of two redundant ones the cheaper is kept", "table"),
} | POLICY

READ = {
    "sheet": Parameter("The workbook's sheet", "name or count"),
    "header": Parameter("The row that holds the names", "row"),
    "separator": Parameter("The character between cells", "text"),
    "decimal": Parameter("The decimal mark", "choice", choices=(".", ",")),
    "encoding": Parameter("The text encoding", "name"),
    "date_order": Parameter("How to read 01/02/2024", "choice", choices=get_args(DateOrder)),
    "missing": Parameter("Further numbers and words that stand for a missing value", "cells"),
    "transpose": Parameter("The file has features in rows", "flag"),
    "join": Parameter("A second table that adds columns", "table"),
}

JOIN = {
    "path": Parameter("The second table", "name", required=True),
    "on": Parameter("The column that both tables share", "name", required=True),
}

SEVERITY = Parameter("The rule's severity", "choice", choices=(*get_args(Severity), "off"))
SETTING = Parameter("A setting of the rule", "number")
COST = Parameter("What the column costs to obtain", "number")

WAIVER = {
    "rule": Parameter("The rule whose findings are accepted", "name", required=True),
    "reason": Parameter("Why they are accepted", "name", required=True),
    "columns": Parameter("Only findings about these columns", "names"),
    "path": Parameter("Only findings in this file", "name"),
    "fingerprint": Parameter("Only this finding", "name"),
    "expires": Parameter("The last day on which the waiver holds", "date"),
}
