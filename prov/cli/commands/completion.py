"""`prov completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes prov's commands in a shell.

    \b
    bash, in ~/.bashrc:    eval "$(prov completion bash)"
    zsh, in ~/.zshrc:      eval "$(prov completion zsh)"
    fish, in config.fish:  prov completion fish | source
    """
    print(_SHELLS[shell](context.find_root().command, {}, "prov", "_PROV_COMPLETE").source())
