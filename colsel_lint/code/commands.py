"""The command lines with which dvc.yaml, a Makefile or a shell script runs a project's scripts."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from colsel_lint.code.state.traced_values import placeholder

DVC_PIPELINE, DVC_PARAMETERS = "dvc.yaml", "params.yaml"
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_MAX_EXPANSIONS = 5  # of variables within variables
_MAX_LINE = 10_000  # characters; a variable that repeats itself grows exponentially
_ASSIGNMENT = re.compile(r"(?:export\s+)?(\w+)\s*[:?]?=\s*(.*)")
_MAKE_RULE = re.compile(r"([^:=#]+):(?!=)([^#]*)")
_VARIABLE = re.compile(r"\$(?:\(([^()]*)\)|\{([^{}]*)\}|([@<^]|\w+))")
_SEPARATORS = frozenset({"&&", "||", ";", "|", "&", ">", ">>", "<"})


class Command(NamedTuple):
    file: Path  # that holds it
    script: str  # as a path that ends in ".py", also where a module is run with `-m`
    arguments: tuple[str, ...]

    @property
    def sources(self) -> list[Path]:
        """Its file, and the one that its variables may come from."""
        return [self.file, self.file.with_name(DVC_PARAMETERS)] if self.file.name == DVC_PIPELINE else [self.file]


def is_command_file(file: Path) -> bool:
    return file.name in (*_MAKEFILES, DVC_PIPELINE) or file.suffix == ".sh"


def read_commands(file: Path, text: str, settings: Callable[[Path], object]) -> list[Command]:
    """`settings` gives the content of a YAML file."""
    if file.name == DVC_PIPELINE:
        lines = _dvc_lines(settings(file), settings(file.with_name(DVC_PARAMETERS)))
    else:
        lines = _script_lines(text, is_makefile=file.name in _MAKEFILES)
    return [command for line in lines for command in _python_commands(file, line)]


def _dvc_lines(pipeline: object, parameters: object) -> Iterator[str]:
    if not isinstance(pipeline, dict) or not isinstance(pipeline.get("stages"), dict):
        return
    listed = pipeline.get("vars")
    sources = [parameters, *(listed if isinstance(listed, list) else [])]
    variables = {name: value for source in sources if isinstance(source, dict) for name, value in source.items()}
    for stage in pipeline["stages"].values():
        command = nested_setting(stage, "cmd") or nested_setting(stage, "do.cmd")  # `do` is the body of a `foreach`
        for text in command if isinstance(command, list) else [command]:
            if isinstance(text, str):
                yield from _joined_lines(_expanded(text, variables))


def _script_lines(text: str, is_makefile: bool) -> Iterator[str]:
    variables: dict[str, str] = {}
    for line in _joined_lines(text):
        is_recipe = is_makefile and line.startswith("\t")
        assignment = _ASSIGNMENT.fullmatch(line.strip())
        if assignment and not is_recipe and ".py " not in line:
            variables[assignment[1]] = assignment[2].partition(" #")[0].strip("\"' ")
        elif is_recipe or not is_makefile:
            yield _expanded(line, variables)
        elif rule := _MAKE_RULE.match(line):
            targets, prerequisites = (_expanded(part, variables).strip() for part in rule.groups())
            variables |= {"@": targets.partition(" ")[0], "<": prerequisites.partition(" ")[0], "^": prerequisites}


def _joined_lines(text: str) -> list[str]:
    return text.replace("\\\n", " ").splitlines()


def _expanded(text: str, variables: Mapping[str, object]) -> str:
    def value_of(variable: re.Match[str]) -> str:
        name = variable[1] or variable[2] or variable[3] or ""
        value = nested_setting(variables, name)
        return str(value)[:_MAX_LINE] if isinstance(value, str | int | float) else placeholder(hash(name))

    for _ in range(_MAX_EXPANSIONS):
        text = _VARIABLE.sub(value_of, text)[:_MAX_LINE]
    return text


def nested_setting(content: object, dotted_key: str) -> object:
    """The value under a key such as "train.data", or None."""
    for key in dotted_key.split("."):
        content = content.get(key) if isinstance(content, Mapping) else None
    return content


def _python_commands(file: Path, line: str) -> Iterator[Command]:
    try:
        words = shlex.split(line, comments=True)
    except ValueError:  # an open quotation, as in a command of several lines
        return
    command: list[str] = []
    for word in [*words, ";"]:
        if word not in _SEPARATORS:
            command.append(word)
            continue
        for position, name in enumerate(command):
            is_module = position > 0 and command[position - 1] == "-m"
            if is_module or name.endswith(".py"):
                script = name.replace(".", "/") + ".py" if is_module else name.lstrip("@")
                yield Command(file, script, tuple(command[position + 1 :]))
                break
        command = []
