"""The plan's JSON Schema, for editors. It is made from the tables that check a plan, so the two cannot drift apart."""

from collections.abc import Mapping
from typing import Any

from colsel_lint.plan.file import keys, procedure_keys
from colsel_lint.plan.methods import classes
from colsel_lint.plan.methods.short_names import MODELS, STEPS, Method
from colsel_lint.plan.values import TYPES, Parameter

Schema = dict[str, Any]


def plan_schema(rules: Mapping[str, Mapping[str, Any]]) -> Schema:
    """`rules` has the names of the settings of each rule."""
    severity = _value(keys.SEVERITY)
    by_rule = {
        name: {"anyOf": [severity, _table({"severity": keys.SEVERITY} | dict.fromkeys(settings, keys.SETTING))]}
        for name, settings in rules.items()
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "colsel-lint plan",
        **_table(
            keys.PLAN,
            read=_table(keys.READ, join=_table(keys.JOIN)),
            steps={"items": _by_method(procedure_keys.STEP, STEPS)},
            model=_by_method(procedure_keys.MODEL, MODELS),
            validation=_table(procedure_keys.VALIDATION),
            reporting=_table(procedure_keys.REPORTING),
            costs={"additionalProperties": _value(keys.COST)},
            rules={"properties": by_rule, "additionalProperties": False},
            waivers={"items": _table(keys.WAIVER)},
        ),
        "anyOf": [{"required": ["data"]}, {"required": ["code"]}],
    }


def _value(parameter: Parameter) -> Schema:
    schema = {"description": parameter.meaning, **TYPES[parameter.type].schema}
    if parameter.choices:
        schema["enum"] = list(parameter.choices)
    return schema if parameter.default is None else schema | {"default": parameter.default}


def _table(valid: Mapping[str, Parameter], **details: Schema) -> Schema:
    required = [name for name, parameter in valid.items() if parameter.required]
    return {
        "type": "object",
        "properties": {name: _value(parameter) | details.get(name, {}) for name, parameter in valid.items()},
        "additionalProperties": False,
    } | ({"required": required} if required else {})


def _by_method(common: Mapping[str, Parameter], methods: Mapping[str, Method]) -> Schema:
    def parameters(method: Method) -> Schema:
        searchable = {name: _one_or_many(parameter) for name, parameter in method.parameters.items()}
        return {"properties": dict.fromkeys(common, True) | searchable, "additionalProperties": False}

    cases = [
        {"if": {"properties": {"method": {"const": name}}, "required": ["method"]}, "then": parameters(method)}
        for name, method in methods.items()
    ]
    class_name = {"type": "string", "pattern": classes.PATTERN}
    cases.append(
        {
            "if": {"properties": {"method": class_name}, "required": ["method"]},
            "then": {"properties": dict.fromkeys(common, True), "additionalProperties": False},
        }
    )
    table = _table(common)
    short_name = table["properties"]["method"]
    table["properties"]["method"] = {"description": short_name.pop("description"), "anyOf": [short_name, class_name]}
    return table | {"additionalProperties": True, "allOf": cases}


def _one_or_many(parameter: Parameter) -> Schema:
    one = _value(parameter)
    return {"description": one.pop("description"), "anyOf": [one, {"type": "array", "items": one, "minItems": 1}]}
