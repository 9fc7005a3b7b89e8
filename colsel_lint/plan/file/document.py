"""A TOML file whose tables are checked against their keys, with errors that give the line."""

import hashlib
import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from colsel_lint.errors import InputError, unknown
from colsel_lint.plan.file import keys, procedure_keys
from colsel_lint.plan.file.lines import Address, key_lines
from colsel_lint.plan.values import Parameter
from colsel_lint.result import Location

MOST_BYTES = 8 * 2**20  # a list of 100,000 long column names takes about 5 MB

_WHERE_KEYS_BELONG = {
    "above the first [section]": keys.PLAN,
    "under [read]": keys.READ,
    "under [[steps]]": procedure_keys.STEP,
    "under [validation]": procedure_keys.VALIDATION,
    "under [reporting]": procedure_keys.REPORTING,
}


class Document:
    def __init__(self, path: Path, shown: str) -> None:
        self.path, self.shown = path, shown
        try:
            with path.open("rb") as file:
                raw = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", shown) from None
        if len(raw) > MOST_BYTES:
            raise InputError(f"is larger than {MOST_BYTES // 2**20} MB, the limit for a plan", shown)
        self.sha256 = hashlib.sha256(raw).hexdigest()
        try:
            # Byte-order marks, as Notepad and PowerShell write them, work in TOML as they do in JSON.
            text = re.sub(r"\r\n?", "\n", raw.decode(json.detect_encoding(raw)))
            self._source = text.split("\n")
            self.content = tomllib.loads(text)
            self._lines = key_lines(text)
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise InputError("is not UTF-8 text, which TOML requires; save it as UTF-8", shown, line) from None
        except ValueError as error:
            raise self._not_toml(str(error)) from None
        except RecursionError:
            raise InputError("has lists or tables nested too deeply", shown) from None

    def _not_toml(self, complaint: str) -> InputError:
        place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", complaint)
        line = int(place[1]) if place and place[1] else len("\n".join(self._source).rstrip().split("\n"))
        problem = f"not valid TOML: {complaint[: place.start()] if place else complaint}"
        written = self._source[line - 1]
        if "\\" in written:
            problem += "; write paths with / in place of \\"
        elif "\xa0" in written:
            problem += "; replace the no-break space with a plain one"
        elif re.search("[“”‘’]", written):
            problem += '; use straight quotes (") in place of curly ones'
        elif re.search(r"=\s*(True|False|TRUE|FALSE)\b", written):
            problem += "; write true and false in lower case"
        elif re.search(r"=\s*\[?\s*[^\W\d]", written):
            problem += "; put text in quotes"
        elif re.search(r"=\s*\d+,\d", written):
            problem += "; write decimals with a point"
        elif re.match(r"\s*\[(steps|waivers)\]", written):
            problem += "; open each one with double brackets"
        return InputError(problem, self.shown, line)

    def at(self, *address: str | int) -> Location:
        """Where a key is written; for one that is not, where its table is."""
        while address and address not in self._lines:
            address = address[:-1]
        line = self._lines.get(address, 1)
        return Location(self.shown, line, excerpt=self._source[line - 1].strip()[:200])

    def has(self, *address: str | int) -> bool:
        return address in self._lines

    def error(self, problem: str, *address: str | int) -> InputError:
        return InputError(problem, self.shown, self.at(*address).line)

    def value(self, parameter: Parameter, value: Any, *address: str | int) -> Any:
        name = next(part for part in reversed(address) if isinstance(part, str))
        try:
            return parameter.read(name, value)
        except ValueError as problem:
            raise self.error(str(problem), *address) from None

    def table(self, given: Mapping[str, Any], valid: Mapping[str, Parameter], *address: str | int) -> dict[str, Any]:
        """Every valid key, with its checked value or its default."""
        self.refuse_unknown(given, valid, address)
        values = {}
        for name, parameter in valid.items():
            if name in given:
                values[name] = self.value(parameter, given[name], *address, name)
            elif parameter.required:
                choices = f"; choose from {', '.join(parameter.choices)}" if parameter.choices else ""
                raise self.error(f"{name} is missing ({parameter.meaning.lower()}){choices}", *address)
            else:
                values[name] = parameter.default
        return values

    def refuse_unknown(
        self, given: Mapping[str, Any], valid: Mapping[str, Parameter], address: Address, hint: str = ""
    ) -> None:
        for name in given:
            if name in valid:
                continue
            problem = unknown("key", name, valid)
            home = next((where for where, section in _WHERE_KEYS_BELONG.items() if name in section), None)
            if home and valid is not keys.POLICY and valid is not keys.WAIVER:
                problem = f"unknown key {name!r} here; it belongs {home}"
            elif hint:
                problem += f" {hint}" if problem.endswith("?") else f". {hint}"
            elif not problem.endswith("?"):
                problem += f"; choose from {', '.join(valid)}"
            raise self.error(problem, *address, name)

    def path_text(self, written: str, *address: str | int) -> str:
        """A path with forward slashes, on any system."""
        if re.search(r"[\x00-\x1f]", written):
            raise self.error(r"TOML reads \t, \n and the like in this path as control characters; use /", *address)
        return written.replace("\\", "/")
