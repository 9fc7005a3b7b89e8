"""The manual page that lists every key and method, made from the tables that check a plan."""

from collections.abc import Iterator, Mapping

from colsel_lint.plan.file import keys, procedure_keys
from colsel_lint.plan.methods.short_names import MODELS, STEPS, Method
from colsel_lint.plan.values import TYPES, Parameter

_SECTIONS = {
    "Above the first section": keys.PLAN,
    "`[read]`": keys.READ,
    "`join` under `[read]`": keys.JOIN,
    "`[[steps]]`": procedure_keys.STEP,
    "`[model]`": procedure_keys.MODEL,
    "`[validation]`": procedure_keys.VALIDATION,
    "`[reporting]`": procedure_keys.REPORTING,
    "`[[waivers]]`": keys.WAIVER,
}


def reference_page() -> str:
    lines = [
        "# Plan keys and methods",
        "",
        "Written by `make docs`. [The plan](plan.md) explains how they fit together.",
    ]
    for title, section in _SECTIONS.items():
        lines += ["", f"## {title}", "", "| Key | Meaning | Value | Default |", "|---|---|---|---|"]
        for name, key in section.items():
            value = "see below" if name == "method" and key.required else _value(key)
            lines.append(f"| `{name}` | {key.meaning} | {value} | {'required' if key.required else _default(key)} |")
    for title, methods in (("Methods of steps", STEPS), ("Methods of the model", MODELS)):
        lines += ["", f"## {title}", "", *_methods(methods, steps=methods is STEPS)]
    return "\n".join(lines) + "\n"


def _methods(methods: Mapping[str, Method], steps: bool) -> Iterator[str]:
    yield "| Method | Does | Parameters |"
    yield "|---|---|---|"
    for method in methods.values():
        blind = ". Does not use the target" if steps and not method.sees_target else ""
        parameters = "<br>".join(_parameter(name, parameter) for name, parameter in method.parameters.items())
        yield f"| `{method.name}` | {method.summary}{blind} | {parameters} |"


def _parameter(name: str, parameter: Parameter) -> str:
    text = f"`{name}`: {parameter.meaning}".replace("|", r"\|") + (
        f" ({_value(parameter)})" if parameter.choices else ""
    )
    unless = f", unless {' or '.join(f'`{other}`' for other in parameter.unless)} is given" if parameter.unless else ""
    return f"{text}. Default {_default(parameter)}{unless}" if parameter.default is not None else text


def _value(parameter: Parameter) -> str:
    return ", ".join(f"`{choice}`" for choice in parameter.choices) or TYPES[parameter.type].words


def _default(parameter: Parameter) -> str:
    return "" if parameter.default is None else f"`{str(parameter.default).lower()}`"
