"""`colsel-lint rules` and `colsel-lint explain`: the catalogue, and one rule's page."""

import json
import sys

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.audit_options import complete_rule


@click.command()
@click.option("--format", "format_name", type=click.Choice(["text", "json", "markdown"]), default="text")
def rules(format_name: str) -> None:
    """List the rules."""
    from colsel_lint.engine.catalogue import catalogue
    from colsel_lint.output.manual import render_manual

    entries = sorted(catalogue().values(), key=lambda entry: entry.rule.name)
    if format_name == "markdown":
        terminal.show(render_manual(entries), utf8=True)
    elif format_name == "json":
        described = [
            {
                "rule": entry.rule.name,
                "summary": entry.summary,
                "severity": entry.rule.severity.by_stance(),
                "settings": {name: value.by_stance() for name, value in entry.rule.settings.items()},
            }
            for entry in entries
        ]
        terminal.show(json.dumps(described, indent=2, ensure_ascii=False), utf8=True)
    else:
        width = max(len(entry.rule.name) for entry in entries)
        lines = (f"{entry.rule.name:{width}}  {entry.rule.severity.default:7}  {entry.summary}" for entry in entries)
        terminal.show("\n".join(lines))
        terminal.remark("\nSeverities are the defaults. `colsel-lint explain RULE` shows a rule's page.")


@click.command()
@click.argument("rule", shell_complete=complete_rule)
def explain(rule: str) -> None:
    """Show one rule's manual page."""
    from colsel_lint.engine.catalogue import catalogue, require_rules

    require_rules([rule])
    lines = catalogue()[rule].manual().splitlines()
    if terminal.wants_colour(sys.stdout):
        lines = [f"\x1b[1m{line}\x1b[0m" if line.startswith(("## ", f"# {rule}")) else line for line in lines]
    terminal.show("\n".join(lines))
