"""The words of a hover and of a code lens. In Markdown, recorded text is fenced, so it stays text."""

from __future__ import annotations

from collections.abc import Sequence

from prov.query import declared, wording
from prov.query.answers import OriginJson, Status
from prov.query.engine import Engine, Line
from prov.query.wording import clip, count, plain, prompt_of
from prov.work.brief import fenced

# In characters. A hover should not cover the editor's window, and a lens has one line.
_PROMPT_LENGTH = 1500
_OTHER_LENGTH = 600
_LENS_AGENT_LENGTH = 30
_LENS_PROMPT_LENGTH = 100


def hover(engine: Engine, line: Line, *, markdown: bool) -> str:
    """For a line that an agent wrote, or whose commit declares one."""
    if not line.origin.by_agent:
        declaration = wording.declaration(declared.of_lines(engine, [line])[line.number])
        return "No prompt is on record for this line.\n\n" + _block("Declared", declaration, markdown=markdown)
    origin = engine.describe_call(line.origin)
    sections = {
        "Prompt": _cut("\n\n".join([prompt_of(origin), *origin["also"]]), _PROMPT_LENGTH),
        "Context": _cut(origin["context"], _OTHER_LENGTH),
        "Reasoning": _cut(origin["reasoning"], _OTHER_LENGTH),
        "Agent": _cut(_facts(engine, line, origin), _OTHER_LENGTH),
    }
    blocks = []
    if line.status is Status.EDITED:
        editor = "A person" if line.origin.by_person else "Someone"
        blocks.append(f"{editor} has edited this line since the agent wrote it.")
    for label, words in sections.items():
        if words is not None:
            blocks.append(_block(label, words, markdown=markdown))
    return "\n\n".join(blocks)


def _facts(engine: Engine, line: Line, origin: OriginJson) -> str:
    time = engine.call(line.origin.call).time
    return wording.dotted(
        origin["agent"],
        origin["model"],
        wording.local_time(time) if time else None,
        line.commit[:8] if line.commit else "not committed",
        wording.unusual_evidence(origin["evidence"]),
    )


def _cut(words: str | None, length: int) -> str | None:
    if not words:
        return None
    kept = words[:length].strip()
    return kept + "…" if len(words) > length else kept


def _block(label: str, words: str, *, markdown: bool) -> str:
    if markdown:
        return "\n".join([f"**{label}**", *fenced([plain(words)])])
    return f"{label}: {plain(words)}"


def lens(engine: Engine, main: Line, code: Sequence[Line], other_turns: int) -> str:
    """`main` is a line of the turn that wrote most of the symbol's `code`."""
    origin = engine.describe_call(main.origin)
    written = sum(line.origin.by_agent for line in code)
    edited = sum(line.status is Status.EDITED for line in code)
    parts = [f"{clip(origin['agent'], _LENS_AGENT_LENGTH)}: {clip(prompt_of(origin), _LENS_PROMPT_LENGTH)}"]
    if other_turns:
        parts.append(f"+{count(other_turns, 'prompt')}")
    if written < len(code):
        parts.append(f"{written:,} of {len(code):,} lines")
    if edited:
        parts.append(f"{edited:,} edited")
    return plain(wording.dotted(*parts))
