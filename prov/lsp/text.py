"""The words of a hover, a code lens and an inlay hint. In Markdown, recorded text is fenced, so it stays text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from prov.query import commit_messages, declared, reason_words, wording
from prov.query.answers import OriginJson, Status
from prov.query.code import code_at
from prov.query.engine import Engine, Line, Source
from prov.query.wording import clip, count, plain, prompt_of
from prov.work.brief import fenced

# In characters. A hover should not cover the editor's window, and a lens has one line.
_PROMPT_LENGTH = 500
_MESSAGE_LENGTH = 1500
_OTHER_LENGTH = 600
_LENS_AGENT_LENGTH = 30


def hover(engine: Engine, source: Source, line: Line, *, markdown: bool) -> str | None:
    """None if no agent wrote the line, and its commit has nothing to say."""
    if line.origin.by_agent:
        return _prompted(engine, source, line, markdown=markdown)
    return _unprompted(engine, line, markdown=markdown)


def _prompted(engine: Engine, source: Source, line: Line, *, markdown: bool) -> str:
    origin = engine.describe_call(line.origin, code_at(source.path, source.lines, [line.number]))
    reasons = reason_words.beyond_prompt(origin, _PROMPT_LENGTH)
    why = [reason_words.spoken(reason, origin["turn"]) for reason in reasons]
    context = [_cut(part, _OTHER_LENGTH) for part in reason_words.untold_context(origin, reasons)]
    sections = {
        "Title": reason_words.extra_title(origin),
        "Prompt": _cut("\n\n".join([prompt_of(origin), *origin["also"]]), _PROMPT_LENGTH),
        "Why": "\n\n".join(why) or reason_words.lack(origin),
        "Context": "\n\n".join(context),
        "Agent": _cut(_facts(engine, line, origin), _OTHER_LENGTH),
    }
    blocks = _blocks(sections, markdown=markdown)
    if line.status is Status.EDITED:
        editor = "A person" if line.origin.by_person else "Someone"
        blocks.insert(0, f"{editor} has edited this line since the agent wrote it.")
    return "\n\n".join(blocks)


def _unprompted(engine: Engine, line: Line, *, markdown: bool) -> str | None:
    if not line.commit:
        return None
    message = commit_messages.of_commits(engine, [line.commit])[line.commit]
    explanation = commit_messages.explanation(message)
    declaration = declared.of_lines(engine, [line]).get(line.number)
    advice = engine.fetch_advice([line])
    if not explanation and not declaration and not advice:
        return None
    sections = {
        "Commit": _cut(f"{line.commit[:8]} {commit_messages.subject(message)}\n\n{explanation}", _MESSAGE_LENGTH),
        "Declared": wording.declaration(declaration) if declaration else "",
        "Missing": advice,
    }
    return "\n\n".join(["No prompt is on record for this line.", *_blocks(sections, markdown=markdown)])


def _facts(engine: Engine, line: Line, origin: OriginJson) -> str:
    time = engine.call(line.origin.call).time
    return wording.dotted(
        origin["agent"],
        origin["model"],
        wording.local_time(time) if time else None,
        line.commit[:8] if line.commit else "not committed",
        wording.unusual_evidence(origin["evidence"]),
    )


def _cut(words: str, length: int) -> str:
    kept = words[:length].strip()
    return kept + "…" if len(words) > length else kept


def _blocks(sections: Mapping[str, str], *, markdown: bool) -> list[str]:
    """One for each section that is not empty."""
    return [_block(label, words, markdown=markdown) for label, words in sections.items() if words]


def _block(label: str, words: str, *, markdown: bool) -> str:
    if markdown:
        return "\n".join([f"**{label}**", *fenced([plain(words)])])
    return f"{label}: {plain(words)}"


def title(engine: Engine, line: Line) -> str:
    """Of the turn that wrote a line."""
    return plain(engine.title(line.origin.call))


def lens(engine: Engine, main: Line, code: Sequence[Line], other_turns: int) -> str:
    """`main` is a line of the turn that wrote most of the symbol's `code`."""
    agent = engine.turn(main.origin.call).agent
    written = sum(line.origin.by_agent for line in code)
    edited = sum(line.status is Status.EDITED for line in code)
    parts = [f"{clip(agent, _LENS_AGENT_LENGTH)}: {title(engine, main)}"]
    if other_turns:
        parts.append(f"+{count(other_turns, 'prompt')}")
    if written < len(code):
        parts.append(f"{written:,} of {len(code):,} lines")
    if edited:
        parts.append(f"{edited:,} edited")
    return plain(wording.dotted(*parts))
