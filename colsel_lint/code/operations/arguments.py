"""Command-line options. Their values name files and columns, but a user may pass others, so they decide no `if`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.traced_values import PLACEHOLDER, Constant, Entries, Items, Text, Value, literal, unknown

_DECLARATIONS = ("add_argument", "add_option", "option", "argument")  # of argparse, optparse and click


@dataclass(eq=False, slots=True)
class Parser(Entries):
    """An `argparse` parser, its groups and subparsers, and the options that it returns."""

    flags: dict[str, str] = field(default_factory=dict)  # for each spelling, such as "--out", the option's name
    switches: list[str] = field(default_factory=list)  # the spellings that take no value
    positionals: list[str] = field(default_factory=list)


def method(parser: Parser, call: Call) -> Value:
    call.journal.heap.change(parser)
    if call.name in _DECLARATIONS:
        declare(parser, call)
    elif call.name == "set_defaults":
        parser.entries.update((name, _as_default(value)) for name, value in call.keywords.items())
    elif call.name in ("parse_args", "parse_known_args") and not call.args:
        parse(parser, call.journal)
    return Items(items=[parser, Value()]) if call.name == "parse_known_args" else parser


def declare(parser: Parser, call: Call) -> None:
    """Its name is its `dest`, else its bare spelling, else its first long flag."""
    spellings = [text for text in map(literal, call.args) if isinstance(text, str)]
    flags = [text for text in spellings if text.startswith("-")]
    bare = [text for text in spellings if text not in flags]
    long_flags = [text for text in flags if text.startswith("--")]
    name = literal(call.arg(None, "dest"))
    if not isinstance(name, str):
        if not spellings:
            return
        name = [*bare, *long_flags, *flags][0].partition("/")[0].lstrip("-").replace("-", "_")
    parser.entries[name] = _as_default(call.arg(None, "default"))
    parser.flags |= dict.fromkeys(flags, name)
    if not flags:
        parser.positionals.append(name)
    elif "is_flag" in call.keywords or literal(call.arg(None, "action")) in ("store_true", "store_false", "count"):
        parser.switches += flags


def parse(parser: Parser, journal: Journal) -> None:
    """Set the options that the project's own command for this script passes."""
    words = iter(journal.command_line() or ())
    positionals = iter(parser.positionals)
    for word in words:
        flag, equals, attached = word.partition("=")
        if not word.startswith("-"):
            name, text = next(positionals, None), word
        elif flag in parser.switches or flag not in parser.flags:
            continue
        else:
            name, text = parser.flags[flag], attached if equals else next(words, "")
        if name:
            parser.entries[name] = _as_value(text)


def argv(command_line: Sequence[str]) -> Items:
    """`sys.argv`"""
    return Items(items=[unknown(), *map(_as_value, command_line)])


def _as_value(word: str) -> Value:
    if PLACEHOLDER.search(word):
        return Text(pattern=word)
    return Constant(literal=word, overridable=True)


def _as_default(value: Value | None) -> Value:
    if value is None or literal(value) is None:
        return unknown()
    return replace(value, overridable=True) if isinstance(value, Constant) else value
