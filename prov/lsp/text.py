"""The words of a hover and of a code lens. In Markdown, recorded text is fenced, so it stays text."""

from __future__ import annotations

from collections.abc import Sequence

from prov.query import declared
from prov.query.engine import Engine, Line
from prov.query.wording import clip, count, declaration, local_time, plain, prompt_of
from prov.work.brief import fenced

_PROMPT, _OTHER = 1500, 600


def hover(engine: Engine, line: Line, markdown: bool) -> str:
    if not line.origin.by_agent:
        said = plain(declaration(declared.of_lines(engine, [line])[line.number]))
        return "No prompt is on record for this line.\n\n" + _block("Declared", said, markdown)
    origin, (_, call) = engine.describe(line.origin), engine.words(line.origin.call)
    assert origin is not None
    facts = [origin["agent"], origin["model"], local_time(call.time) if call.time else ""]
    facts += [line.commit[:8] if line.commit else "not committed", origin["evidence"].replace("recorded", "")]
    parts = [
        ("Prompt", "\n\n".join([prompt_of(origin), *origin["also"]]), _PROMPT),
        ("Context", origin["context"], _OTHER),
        ("Reasoning", origin["reasoning"], _OTHER),
        ("Agent", " · ".join(filter(None, facts)), _OTHER),
    ]
    blocks = []
    if line.status == "edited":
        editor = "A person" if line.origin.by_person else "Someone"
        blocks.append(f"{editor} has edited this line since the agent wrote it.")
    for label, words, length in parts:
        if words:
            words = plain(words[:length].strip() + "…" * (len(words) > length))
            blocks.append(_block(label, words, markdown))
    return "\n\n".join(blocks)


def _block(label: str, words: str, markdown: bool) -> str:
    return "\n".join([f"**{label}**", *fenced([words])]) if markdown else f"{label}: {words}"


def lens(engine: Engine, main: Line, code: Sequence[Line], others: int) -> str:
    """`main` is a line of the turn that wrote most of the symbol's `code`, and `others` counts the other turns."""
    origin = engine.describe(main.origin)
    assert origin is not None
    written, edited = sum(line.origin.by_agent for line in code), sum(line.status == "edited" for line in code)
    notes = [f"+{count(others, 'prompt')}"] if others else []
    notes += [f"{written:,} of {len(code):,} lines"] if written < len(code) else []
    notes += [f"{edited:,} edited"] if edited else []
    return plain(" · ".join([f"{clip(origin['agent'], 30)}: {clip(prompt_of(origin), 100)}", *notes]))
