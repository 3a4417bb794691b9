"""The `prov` command group. A command loads only when it is run or completed."""

import copy
import importlib
import pkgutil

import click

from prov.cli import commands, contents

_NAME_WIDTH = 14  # columns; a longer name gets a row to itself


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]
        return sorted([*names, *contents.ALIASES])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module_name = contents.ALIASES.get(cmd_name, cmd_name).replace("-", "_")
        module = importlib.import_module(f"{commands.__name__}.{module_name}")
        command: click.Command = copy.copy(module.command)  # it may go by two names
        command.name = cmd_name
        command.short_help = contents.SUMMARIES.get(cmd_name)  # which shells show as they complete
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, summaries in contents.SECTIONS.items():
            rows = [(name.ljust(_NAME_WIDTH), summary) for name, summary in summaries.items()]
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=_NAME_WIDTH)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="git-prov", prog_name="prov")
def prov() -> None:
    """git blame says who; prov says why.

    Start with `prov install`, work with your agent, then ask `prov why FILE:LINE`. `prov COMMAND --help` tells more.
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
