"""Prints prov's answer for every line of a repository, so that `diff` shows what a change to prov does.

    python benchmarks/answers.py REPOSITORY > answers.txt

Use it on the corpus after a backfill, or on a replay that `replay.py --keep` has kept.
"""

import sys

from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query.engine import Engine


def main(folder):
    repo = Repo.open(folder)
    engine = Engine(repo)
    for path in filter(None, repo.git("ls-files", "-z").split("\0")):
        try:
            lines = engine.blame(engine.source(path))
        except ProvError as error:
            print(f"{path}: {error}")
            continue
        for line in lines:
            prompt = engine.words(line.origin.call)[0].prompt if line.origin.by_agent else None
            print(f"{path}:{line.number} {line.status} {(prompt or '')[:60]!r} {tuple(line.origin)[1:4]}")


if __name__ == "__main__":
    main(sys.argv[1])
