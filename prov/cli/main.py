"""The `prov` command group. Commands load only when they are run or listed."""

import importlib
import pkgutil

import click

from prov.cli import commands


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        command.name = cmd_name
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="git-prov", prog_name="prov")
def prov() -> None:
    """git blame says who; prov says why.

    Start with `prov install`, work with your agent, then ask `prov log FILE:LINE`. `prov demo` shows it all.
    """


def run(args: list[str]) -> int:
    """Run a command line, and return its exit status. A usage error takes one line, where click's takes four."""
    try:
        status = prov.main(args, prog_name="prov", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "prov"
        click.echo(f"prov: {' '.join(error.format_message().split())} See `{command} --help`.", err=True)
        return error.exit_code
    except click.Abort:
        return 130
    return status if isinstance(status, int) else 0
