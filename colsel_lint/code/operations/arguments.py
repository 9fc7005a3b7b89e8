"""Command-line options. Their defaults name files and columns, but a user may pass others, so they decide no `if`."""

from dataclasses import dataclass, replace

from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.values import Constant, Entries, Items, Value, literal, unknown


@dataclass(eq=False, slots=True)
class Parser(Entries):
    """An `argparse` parser, its groups and subparsers, and the options that it returns."""


def method(parser: Parser, call: Call) -> Value:
    entries = call.journal.heap.change(parser).entries
    if call.name in ("add_argument", "add_option") and (name := option_name(call)):
        entries[name] = default(call.arg(None, "default"))
    elif call.name == "set_defaults":
        entries.update((name, default(value)) for name, value in call.keywords.items())
    return Items(items=[parser, Value()]) if call.name == "parse_known_args" else parser


def option_name(call: Call) -> str | None:
    """The name that argparse or click gives the option: its `dest`, else its bare name, else its first long flag."""
    spellings = [text for value in call.args if isinstance(text := literal(value), str)]
    spellings.sort(key=lambda text: (text.startswith("-"), not text.startswith("--")))
    dest = literal(call.arg(None, "dest"))
    if isinstance(dest, str):
        return dest
    return spellings[0].partition("/")[0].lstrip("-").replace("-", "_") if spellings else None


def default(value: Value | None) -> Value:
    if value is None or literal(value) is None:
        return unknown()
    return replace(value, overridable=True) if isinstance(value, Constant) else value
