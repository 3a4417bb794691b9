"""What the tests of `prov.db` and of snapshots share."""

import re
import sqlite3
import uuid
import zlib
from contextlib import closing, suppress

from faults import quiet

IDLE = "python3 -S -c pass"  # it might write anything, and writes nothing


def sql(repo, query, *values, file="prov.db"):
    with closing(sqlite3.connect(repo.path / ".git" / file, timeout=60)) as db, db:
        return db.execute(query, values).fetchall()


def own_files(repo):
    git = repo.path / ".git"
    return [git / "prov", *git.glob("prov.db*"), *(git / "prov").rglob("*")]


def copies(repo, phrase):
    """The names of prov's files that hold a phrase anywhere in their bytes, plain or deflated."""
    quiet(repo)
    found = []
    for file in own_files(repo):
        data = file.read_bytes() if file.is_file() else b""
        texts = [data]
        for stream in re.finditer(rb"\x78\x01", data):
            with suppress(zlib.error):
                texts.append(zlib.decompressobj().decompress(data[stream.start() : stream.start() + 4096]))
        if any(phrase.encode() in text for text in texts):
            found.append(file.name)
    return found


def begin(agent, command):
    """Announce a shell command. The result runs it, and reports its end."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "toolu_" + uuid.uuid4().hex}
    subagent = agent.agent_id
    agent._fire("PreToolUse", **call)

    def finish():
        agent.repo.run("bash", "-c", command)
        with agent.as_subagent(subagent):
            agent._fire("PostToolUse", **call, tool_response={"stdout": ""}, duration_ms=50)

    return finish
