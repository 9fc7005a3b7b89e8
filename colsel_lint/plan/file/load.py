"""Reads a plan file, or the settings in pyproject.toml."""

import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.plan.file import keys, procedure_keys
from colsel_lint.plan.file.document import Document
from colsel_lint.plan.file.load_procedure import load_procedure
from colsel_lint.plan.formula import parse_formula, roles_from_formula
from colsel_lint.plan.plan import Plan, PlanInput
from colsel_lint.plan.policy import Policy, RuleSetting, Waiver
from colsel_lint.plan.roles import SINGLE_COLUMN_ROLES, Roles
from colsel_lint.result import Location
from colsel_lint.table.addresses import is_address, public_address
from colsel_lint.table.options import Join, ReadOptions


def load_plan(path: Path, shown: str) -> Plan:
    document = Document(path, shown)
    top = document.table(document.content, keys.PLAN)
    if not top["data"] and not top["code"]:
        raise document.error('a plan needs data = "TABLE" or code = ["SCRIPT"], above the first [section]')
    roles = _roles(document, top)
    try:
        roles = roles_from_formula(roles)
    except InputError as error:
        raise document.error(error.problem, "formula") from None
    validation = document.table(top["validation"] or {}, procedure_keys.VALIDATION, "validation")

    def source(written: str | None, *address: str) -> PlanInput | None:
        return _source(document, written, *address) if written else None

    test_data = source(validation["test_data"], "validation", "test_data")
    return Plan(
        path=path,
        shown=shown,
        sha256=document.sha256,
        data=source(top["data"], "data"),
        serving_data=source(top["serving_data"], "serving_data"),
        test_data=test_data,
        code=tuple(_source(document, written, "code", index) for index, written in enumerate(top["code"] or ())),
        roles=roles,
        purpose=top["purpose"],
        read=_read_options(document, top["read"] or {}),
        procedure=load_procedure(
            document, top | {"target": roles.target}, validation | {"test_data": test_data and Path(test_data.target)}
        ),
        policy=_policy(document, top),
        named_columns=tuple(_named_columns(document, top)),
    )


def load_policy(path: Path, shown: str) -> Policy:
    """The rule settings and waivers under `[tool.colsel-lint]`; none if a pyproject.toml has no such table."""
    document = Document(path, shown)
    tools = document.content.get("tool")
    given = tools.get("colsel-lint", {}) if isinstance(tools, dict) else {}
    address = ("tool", "colsel-lint")
    table = document.table(document.value(keys.POLICY["rules"], given, *address), keys.POLICY, *address)
    return _policy(document, table, *address)


def _source(document: Document, written: str, *address: str | int) -> PlanInput:
    location = document.at(*address)
    # The excerpt is left out where it could carry credentials or an absolute path into an output.
    if is_address(written):
        return PlanInput(written, public_address(written), Location(location.path, location.line))
    written = document.path_text(written, *address)
    if Path(written).is_absolute():
        return PlanInput(written, Path(written).name, Location(location.path, location.line))
    shown = posixpath.normpath(posixpath.join(posixpath.dirname(document.shown), written))
    return PlanInput(str(document.path.parent / written), shown, location)


def _roles(document: Document, top: Mapping[str, Any]) -> Roles:
    for role in SINGLE_COLUMN_ROLES[1:]:
        if top[role] and top[role] == top["target"]:
            raise document.error(f"{top[role]!r} cannot be both the target and the {role}", role)
    if top["features"] == []:
        raise document.error("features is empty; leave it out to use every column", "features")
    if top["features"] and top["formula"]:
        raise document.error("the formula gives the features; leave this list out", "features")
    excluded = set(top["exclude"] or ())
    for key in ("features", "keep", "force"):
        for index, name in enumerate(top[key] or ()):
            if name in excluded:
                raise document.error(f"{name!r} is in both {key} and exclude", key, index)
    costs = {name: document.value(keys.COST, cost, "costs", name) for name, cost in (top["costs"] or {}).items()}
    return Roles(
        target=top["target"],
        features=tuple(dict.fromkeys(top["features"])) if top["features"] else None,
        exclude=tuple(top["exclude"] or ()),
        categorical=tuple(top["categorical"] or ()),
        keep=tuple(top["keep"] or ()),
        group=top["group"],
        time=top["time"],
        formula=top["formula"],
        weights=top["weights"],
        offset=top["offset"],
        event=top["event"],
        force=tuple(top["force"] or ()),
        positive=top["positive"],
        costs=costs,
    )


def _named_columns(document: Document, top: Mapping[str, Any]) -> Iterator[tuple[str, Location]]:
    for key in SINGLE_COLUMN_ROLES:
        if top[key]:
            yield top[key], document.at(key)
    for key in ("features", "exclude", "categorical", "keep", "force"):
        for index, name in enumerate(top[key] or ()):
            yield name, document.at(key, index)
    if top["formula"]:
        formula = parse_formula(top["formula"])
        yield from ((name, document.at("formula")) for name in formula.named)
    for name in top["costs"] or ():
        yield name, document.at("costs", name)


def _read_options(document: Document, given: Mapping[str, Any]) -> ReadOptions:
    options = document.table(given, keys.READ, "read")
    if options["join"] is not None:
        join = document.table(options["join"], keys.JOIN, "read", "join")
        source = _source(document, join["path"], "read", "join", "path")
        options["join"] = Join(source.target, join["on"], source.shown)
    options["missing"] = tuple(options["missing"] or ())
    return ReadOptions(**{name: options[name] for name in given})


def _policy(document: Document, table: Mapping[str, Any], *address: str) -> Policy:
    rules = {name: _setting(document, given, *address, "rules", name) for name, given in (table["rules"] or {}).items()}
    waivers = (
        _waiver(document, given, *address, "waivers", index) for index, given in enumerate(table["waivers"] or ())
    )
    return Policy(rules, tuple(waivers))


def _setting(document: Document, given: Any, *address: str) -> RuleSetting:
    values = dict(given) if isinstance(given, dict) else {"severity": given}
    severity = None
    if "severity" in values:
        severity = document.value(keys.SEVERITY, values.pop("severity"), *address, "severity")
    return RuleSetting(location=document.at(*address), severity=severity, values=values)


def _waiver(document: Document, given: Mapping[str, Any], *address: str | int) -> Waiver:
    waiver = document.table(given, keys.WAIVER, *address)
    waiver["columns"] = tuple(waiver["columns"] or ())
    waiver["path"] = waiver["path"] and document.path_text(waiver["path"], *address, "path")
    return Waiver(location=document.at(*address, "rule"), **waiver)
