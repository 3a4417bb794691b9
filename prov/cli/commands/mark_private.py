"""`prov mark-private`."""

import click

from prov import removal
from prov.cli import options, output
from prov.cli.output import field
from prov.cli.sharing import HOST_MAY_HOLD, attended, destination, say
from prov.query import wording
from prov.store.index import Index


@click.command()
@click.argument("commits", metavar="COMMIT...", nargs=-1, required=True)
@click.option("--replace-remote", is_flag=True, help="Also replace the remote's notes history, which may hold them.")
@options.as_json
def command(commits: tuple[str, ...], replace_remote: bool, as_json: bool) -> None:
    """Keep the prompts behind a commit on this machine, as `# prov:private` would have.

    You still see them. Teammates see their lines as unknown, in every commit that has any.
    """
    engine = output.open_engine()
    repo = engine.repo
    index = engine.index
    remote = destination(repo) if replace_remote else ""
    turns = removal.turns_of(index, [repo.commit(each) for each in commits])
    was_shared = removal.on_remote(index, turns)
    changed = removal.make_private(index, turns) if turns else []
    if remote:
        removal.replace_remote(index, remote, attended())
    if as_json:
        output.print_json({"turns": turns, "commits": changed, "was_shared": was_shared, "replaced": bool(remote)})
        return
    _print_turns(index, turns)
    if remote:
        say(f"Replaced the remote's notes history. {HOST_MAY_HOLD}")
    elif was_shared:
        say(
            "They had been shared. The next sync takes them out of the remote's notes, but not out of the history of "
            "those notes; for that, run this again with --replace-remote."
        )


def _print_turns(index: Index, turn_ids: list[str]) -> None:
    if not turn_ids:
        print("No recorded prompt is behind that commit.")
        return
    print(f"Now private: {wording.count(len(turn_ids), 'turn')}.")
    for turn_id in turn_ids:
        if turn := index.turn(turn_id):
            print(*field("Prompt", turn.prompt or "(not recorded)", 2), sep="\n")
