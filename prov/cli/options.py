"""Options that many commands share."""

import click

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
rev = click.option("--rev", metavar="COMMIT", help="Read the file in this commit, not in the working tree.")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
