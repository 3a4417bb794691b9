"""The mark with which a person keeps a prompt private: `# prov:private`, or `# prov:private session`.

Agents and editors put text of their own on both sides of what was typed, so the mark counts wherever it stands. A
prompt that stays local by mistake costs little, and one that leaves by mistake cannot be called back.
"""

from __future__ import annotations

_COMMENT_SIGNS = ("#", "//", "/*", "<!--", "[", "@")
_OTHER_JOINS = " \t-_.=;/\u2013\u2014"  # what people type in place of the colon
_WRAPPING = " \t#/*<!->[]()`'\""
_QUESTIONS = ("what does", "what is", "how does", "why does", "explain how")
_NEAR = 40  # characters


def privacy(prompt: str, expansion: str = "") -> str:
    """The marker that a prompt asks for: "session", "private", or "" for none.

    `expansion` is the text that a slash command stands for. It may well speak of the mark, so there the mark has to
    begin a line.
    """
    lines = _lines(prompt)
    lines += [line for line in _lines(expansion) if line.lstrip(_WRAPPING).startswith("prov")]
    markers = {marker for line in lines for marker in _markers(line)}
    if "session" in markers:
        return "session"
    return "private" if markers else ""


def _lines(text: str) -> list[str]:
    """The lines that may hold a mark: in lower case, with ordinary signs for full-width ones and nothing invisible."""
    lines = map(_folded, text.splitlines())  # one at a time, since folding a huge prompt whole takes much memory
    return [line for line in lines if "private" in line]


def _folded(line: str) -> str:
    if not line.isascii():
        import unicodedata

        invisible = {ord(character): None for character in set(line) if unicodedata.category(character) == "Cf"}
        line = unicodedata.normalize("NFKC", line.translate(invisible)).replace("\u0130", "i")
    return line.lower()


def _markers(line: str) -> list[str]:
    markers = []
    pieces = line.split("private")
    for index, before in enumerate(pieces[:-1]):
        after = pieces[index + 1]
        lead = before.rstrip(_OTHER_JOINS + ":")
        if not lead.endswith("prov"):
            continue
        has_colon = ":" in before[len(lead) :]
        lead = lead.removesuffix("prov").rstrip()
        stands_out = lead.endswith(_COMMENT_SIGNS) or not lead
        if not (has_colon or stands_out) or _asks_about_it(lead, after):
            continue
        whole_session = after.lstrip(_OTHER_JOINS + ":,([").startswith("session")
        markers.append("session" if whole_session else "private")
    return markers


def _asks_about_it(before: str, after: str) -> bool:
    """As in "What does # prov:private do?"."""
    return before[-_NEAR:].rstrip(_WRAPPING).endswith(_QUESTIONS) and bool(after.strip(_WRAPPING))
