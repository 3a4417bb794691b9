"""What the server shows of files: a folder, the source with its gutter, and one line's story."""

from __future__ import annotations

import os
from collections import Counter
from functools import lru_cache
from itertools import groupby
from typing import Any

from prov.errors import ProvError
from prov.git import history
from prov.query import links
from prov.query.engine import Engine, Line, Source
from prov.query.why import why
from prov.query.wording import clip, declaration
from prov.web import tree
from prov.web.highlight import highlight
from prov.web.render import label

LINES = 5000  # on a page
_SIDE_ENTRIES, _HUES = 300, 8


@lru_cache(maxsize=32)
def _committed(engine: Engine, commit: str, path: str, numbers: range, known: object) -> list[Line]:
    """Lines hold no words, so they last until the notes or the history that is `known` change."""
    return engine.blame(engine.source(path, commit), numbers)


class Files:
    """The files of one commit, or with None the tracked files of the working tree."""

    def __init__(self, engine: Engine, commit: str | None) -> None:
        self.engine, self.commit, self.tree = engine, commit, tree.tracked(engine.repo, commit)

    def prompted(self, path: str) -> bool:
        """Whether an agent ever wrote in this file or folder."""
        query = "SELECT 1 FROM files WHERE (path = ?1 OR path > ?2 AND path < ?3) AND lines > 0"
        name = os.fsencode(path)
        return bool(self.engine.index.db.execute(query, (name, name + b"/", name + b"0")).fetchone())

    def side(self, folder: str, current: str = "") -> dict[str, Any]:
        """A folder in the tree at the side, opened down to `current`."""
        entries = self.tree.entries(folder)
        on_way = [entry for entry in entries if f"{current}/".startswith(f"{entry.path}/")]
        shown = entries[:_SIDE_ENTRIES] + [entry for entry in on_way if entry not in entries[:_SIDE_ENTRIES]]
        rows = [
            (entry, self.prompted(entry.path), entry.files and entry in on_way and self.side(entry.path, current))
            for entry in shown
        ]
        return {"path": folder, "rows": rows, "more": len(entries) - len(shown)}

    def source(self, path: str) -> Source:
        """The one way in which the server reads a file."""
        mode, full = self.tree.modes.get(path), os.path.join(self.engine.repo.root, path)
        if mode is None:
            raise ProvError(f"git tracks no file {path} here, and prov serves only tracked files")
        if mode == tree.SUBMODULE:
            raise ProvError(f"{path} is a submodule; run `prov serve` inside it")
        if mode == tree.LINK or (not self.commit and os.path.realpath(full) != full):
            raise ProvError(f"{path} is a symbolic link, or is behind one, and prov serve follows none")
        return self.engine.source(path, self.commit)

    def page(self, source: Source, number: int) -> dict[str, Any]:
        """The lines on the page that holds line `number`, in runs of one prompt or one other status."""
        total = len(source.lines)
        first = max(min(number, total) - 1, 0) // LINES * LINES + 1
        numbers = range(first, min(first + LINES, total + 1))
        if source.commit:
            known = self.engine.index.meta("generation"), frozenset(history.shallow(self.engine.repo))
            lines = _committed(self.engine, source.commit, source.path, numbers, known)
        else:
            lines = self.engine.blame(source, numbers)
        html = highlight(source.path, tuple(line.text for line in lines))
        prompts: dict[str, dict[str, Any]] = {}
        runs = []
        for (turn, human), group in groupby(lines, self._author):
            run = [(line.number, line.origin.edited, html[line.number - first]) for line in group]
            if turn and turn not in prompts:
                described = dict(self.engine.describe_call(lines[run[0][0] - first].origin))
                prompts[turn] = described | {"index": len(prompts), "hue": len(prompts) % _HUES}
                prompts[turn]["label"] = clip(label(described), 200)
                prompts[turn] |= {"first": run[0][0], "lines": 0}
            if turn:
                prompts[turn]["lines"] += len(run)
            runs.append((prompts.get(turn), human, run))
        shown = {"first": first, "last": first + len(lines) - 1, "total": total, "per_page": LINES}
        return shown | {"runs": runs, "prompts": list(prompts.values()), "counts": Counter(n.status for n in lines)}

    def _author(self, line: Line) -> tuple[str, bool]:
        """The line's turn, and whether a person is known to have written it."""
        return self.engine.words(line.origin.call)[0].id if line.origin.by_agent else "", line.status == "human"

    def story(self, source: Source, number: int) -> dict[str, Any]:
        [line], answer = why(self.engine, source, [number], history=True)
        turn = self.engine.words(line.origin.call)[0] if line.origin.by_agent else None
        made = self.engine.commits([line]).get(line.commit or "")
        [row] = answer["lines"]
        said = declaration(declared) if (declared := row.get("declared")) else ""
        return {**row, **links.find(self.engine, line.commit, turn), "made": made, "declaration": said}
