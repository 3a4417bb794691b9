"""The screens of `prov show`, `prov annotate` and `prov stats`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from prov.cli import output
from prov.cli.output import field, link_fields, pad, paint
from prov.privacy import context_parts
from prov.query.wording import clip, count, local_time, prompt_of
from prov.review.changes import STATUSES
from prov.review.markdown import percent

_Json = dict[str, Any]
_FILES, _ROWS, _BAR = 8, 15, 20


def _counts(totals: Mapping[str, int]) -> str:
    parts = ", ".join(f"{totals[name]:,} {name}" for name in STATUSES if totals[name])
    return f"{count(totals['total'], 'line')} added: {parts}" if parts else "no lines added"


def _when(timestamp: str | None) -> str:
    return local_time(datetime.fromisoformat(timestamp).timestamp()) if timestamp else ""


def _ranges(file: _Json) -> str:
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in file["ranges"])


def _words(entry: _Json, most: int | None) -> Iterator[str]:
    yield from field("Prompt", prompt_of(entry), most, "bold")
    for text in entry["also"]:
        yield from field("Then", text, most, "bold")
    for index, part in enumerate(context_parts.parse(entry["context"] or "")):
        yield from field("" if index else "Context", part.text, most and 3)


def _agent(entry: _Json) -> Iterator[str]:
    evidence = "" if entry["evidence"] == "recorded" else entry["evidence"]
    facts = (entry["agent"], ", ".join(entry["models"]), _when(entry["timestamp"]), evidence)
    yield from field("Agent", " · ".join(filter(None, facts)))


def commit(summary: _Json, full: bool) -> Iterator[str]:
    yield paint(summary["commit"][:8], "yellow") + " " + paint(summary["subject"], "bold")
    yield from field("Author", f"{summary['author']} · {_when(summary['timestamp'])}")
    yield from field("Change", _counts(summary["totals"]))
    yield from link_fields([{"pull_request": summary["pull_request"], "issue": summary["issue"]}])
    if not summary["prompts"]:
        merge = (
            len(summary["parents"]) > 1
            and f" For what it merged: prov pr {summary['commit'][:8]}^..{summary['commit'][:8]}"
        )
        yield from ("", "No recorded prompt wrote any line of this commit." + (merge or ""))
    first_earlier = next((entry for entry in summary["prompts"] if entry["earlier"]), None)
    for entry in summary["prompts"]:
        if entry is first_earlier:
            yield from ("", paint("From earlier commits, whose lines this one moves or edits", "yellow"))
        yield ""
        yield from _words(entry, None if full else 3 if entry["earlier"] else 8)
        for text in entry["reasoning"] if full else entry["reasoning"][: not entry["earlier"]]:
            yield from field("Reasoning", text, None if full else 3)
        yield from _agent(entry)
        yield from field(
            "Wrote", count(entry["lines"], "line") + f", {entry['edited']:,} edited since" * bool(entry["edited"])
        )
        for file in entry["files"] if full else entry["files"][:_FILES]:
            yield from field("", f"{file['path']}:{_ranges(file)}", None if full else 2, "cyan")
        if not full and len(entry["files"]) > _FILES:
            yield from field("", f"… and {count(len(entry['files']) - _FILES, 'more file')}", style="dim")


def hunks(found: Sequence[_Json], full: bool) -> Iterator[str]:
    """A prompt is printed once in full, and after that by its first line."""
    seen, place = set(), None
    for hunk in found:
        if place != (hunk["path"], hunk["commit"]):
            yield from [""] * bool(place)
            place = hunk["path"], hunk["commit"]
            yield paint(hunk["path"], "yellow") + paint(f"  in {hunk['commit'][:8]}" if hunk["commit"] else "", "dim")
        header = hunk["header"][: hunk["header"].index(" @@") + 3]
        yield paint(header, "cyan") + paint(f"  {_counts(hunk['totals'])}", "dim")
        if not hunk["found"]:
            yield from field("", "This repository does not have this version of the file; fetch its branch.")
        for entry in hunk["prompts"]:
            if entry["turn"] in seen:
                yield from field("Prompt", clip(prompt_of(entry), output.width() - 11))
            else:
                yield from _words(entry, None if full else 4)
                yield from _agent(entry)
            yield from field("Lines", _ranges(entry["files"][0]), None if full else 2)
            seen.add(entry["turn"])


def stats(found: _Json) -> Iterator[str]:
    totals, survival, generated = found["totals"], found["survival"], found["generated"]
    where = f"added by {count(found['commits'], 'commit')}" if found["base"] else f"in {found['head'][:8]}"
    yield paint(f"{count(totals['total'], 'line')} {where}", "bold")
    for name in STATUSES:
        share = totals[name] / (totals["total"] or 1)
        bar = paint("█" * round(share * _BAR * 2), "magenta" if name in ("agent", "edited") else "dim")
        yield f"  {name:8}{totals[name]:>10,} {percent(totals[name], totals['total']):>5}  {bar}".rstrip()
    if survival["written"]:
        share = percent(survival["surviving"], survival["written"])
        yield from (
            "",
            f"{survival['surviving']:,} of the {count(survival['written'], 'line')} by agents survive ({share}).",
        )
    if generated["files"]:
        yield paint(
            f"Not counted: {count(generated['lines'], 'line')} in {count(generated['files'], 'generated file')}.", "dim"
        )
    for title in ("agent", "model"):
        rows = [
            (
                row["name"],
                row["agent"],
                row["edited"],
                (s := row["survival"])["written"],
                percent(s["surviving"], s["written"]) if s["written"] else "",
            )
            for row in found[f"{title}s"]
        ]
        yield from _table((title.title(), "agent", "edited", "written", "survive"), rows[:_ROWS], len(rows))
    for title, every in (("Folder", found["folders"]), (found["period"].title(), found["periods"])):
        shown = every[:_ROWS] if title == "Folder" else every[-_ROWS:]
        cells = [
            (row["name"], *(row[name] for name in STATUSES), percent(row["agent"] + row["edited"], row["total"]))
            for row in shown
        ]
        yield from _table((title, *STATUSES, "by agents"), cells, len(every))


def _table(titles: Sequence[str], rows: Sequence[Sequence[Any]], total: int) -> Iterator[str]:
    def line(name: str, *cells: Any) -> str:
        return pad(clip(name, 28), 28) + "".join(f"{cell:>10{',' * isinstance(cell, int)}}" for cell in cells)

    if rows:
        yield from ("", paint(line(*titles), "bold"))
        yield from (paint(line(*row)) for row in rows)
    if total > len(rows):
        yield paint(f"… and {total - len(rows):,} more (--json has all)", "dim")
