"""`prov claim`."""

import click

from prov.cli import options, output
from prov.errors import ProvError
from prov.git import working_tree
from prov.query import wording
from prov.work import brief, claim, context
from prov.work.answers import BranchJson


@click.command()
@click.argument("issue", required=False)
@click.option("--clear", is_flag=True, help="Drop the claim, so that the branch's name decides again.")
@options.as_json
def command(issue: str | None, clear: bool, as_json: bool) -> None:
    """Tie this branch's work to an issue, such as 42, ABC-42 or a URL.

    The notes of later commits name it. Without ISSUE, show the branch's issue.
    """
    if issue and clear:
        raise click.UsageError("Give an issue or --clear, not both.")
    engine = output.open_engine()  # it settles, so earlier commits keep the issue that they were made for
    repo = engine.repo
    branch = working_tree.branch(repo)
    stored = True
    if issue is not None or clear:
        if not branch:
            raise ProvError("HEAD is detached, and a claim belongs to a branch; make one with `git switch -c NAME`")
        name = "" if issue is None else claim.parse(repo, issue)
        stored = claim.claim(repo, branch, name)
    found: BranchJson = {"branch": branch or None, "issue": context.link(engine, claim.issue_of(repo, branch))}
    if as_json:
        output.print_json({**found, "waiting": not stored})
        return
    print(wording.plain(brief.heading(found)))
    if not stored:
        print(f".git is read-only here, so the claim waits in {claim.WAITING}/ until your agent's next hook stores it.")
