"""The work on transcripts: one that is very long, and a corpus of real ones."""

import re

from measure import Failed
from tools import TimedAgent
from work import committed, saying
from world import Repo

import prov.git.repo
from prov.store.note_json import decode, encode


def long_transcript(tool, megabytes):
    """A session from before prov was installed, in which an edit follows each megabyte or more of reading."""
    repo = tool.repo = tool.world.repo(f"talk{megabytes}", install=False)
    agent, text = TimedAgent(tool), "".join(tool.world.function(f"read{n}") for n in range(200))
    for n in range(100):
        agent.ask(f"part {n}")
        while agent.transcript.stat().st_size < (n + 1) * megabytes * 10_000:
            agent._tool("Read", {"file_path": str(repo.path / "app.py")}, lambda: {"stdout": text})
        agent.insert(f"part{n}", file=f"part{n}.py")
    repo.commit()
    tool.enter(repo)
    yield f"backfill, a {megabytes} MB transcript", tool.backfill()
    saying(tool, tool.log("part99.py", 1), agent.prompt)
    yield f"next turn, a {megabytes} MB transcript", agent.wait(lambda: agent.adds("resumed"))
    yield f"work in the background after it, a {megabytes} MB transcript", tool.idle() + committed(tool)[1]
    agent.transcript.unlink()


def corpus(tool, folder):
    """Backfill a copy of `folder`, whose `home` holds the agents' transcripts of work in its `repo`."""
    repo, old = Repo(tool.world, tool.world.root / "corpus"), str(folder / "repo")
    Repo(tool.world, tool.world.root).git("clone", "-q", old, "corpus")
    names = [re.sub("[^A-Za-z0-9]", "-", path) for path in (old, str(repo.path))]
    for file in (folder / "home").glob(".*/**/*.json*"):
        copy = tool.home / str(file.relative_to(folder / "home")).replace(*names)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes().replace(old.encode(), bytes(repo.path)))
    tool.enter(repo)
    tool.patience = 120
    cost = tool.backfill()
    if not repo.git("notes", "--ref", tool.notes, "list"):
        raise Failed("backfill noted no commit")
    return cost


def note_size(tool):
    """Bytes for each attributed line in all of prov's notes, apart from the turns' words."""
    blobs = tool.repo.git("notes", "--ref", tool.notes, "list").split()[::2]
    notes = [
        decode(data) for data in prov.git.repo.Repo.holding(str(tool.repo.path)).objects(blobs) if b'"files"' in data
    ]
    return sum(len(encode(note.reworded(lambda _: ""))) for note in notes) / sum(note.lines() for note in notes)
