"""`colsel-lint completion`: the script that teaches a shell our commands, options and rule names."""

import click

from colsel_lint.cli import terminal


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for shell completion.

    In ~/.bashrc: eval "$(colsel-lint completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    terminal.show(completer(context.find_root().command, {}, "colsel-lint", "_COLSEL_LINT_COMPLETE").source())
