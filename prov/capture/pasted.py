"""Takes pasted binary data out of a message, so that the words after it fit into what is kept."""

from __future__ import annotations

_SHORTEST = 1000  # characters; a key, a token or a list of hashes is the redactor's business
_BYTE = r"(?:0x|\\x)?[0-9a-fA-F]{2}"
_GARBAGE = r"\ufffd\x00-\x08\x0e-\x1a"
# Each gives up early or takes a whole run, however short, so that the search takes linear time.
_KINDS = (
    rf"(?<![\w+/=.%-])[A-Za-z0-9_+/=.%-]{{{_SHORTEST},}}+",  # base64 or hex in one piece, as in a data URL
    r"(?<![\w+/])(?:[A-Za-z0-9+/]{60,130}+(?:\r?\n[ \t]*+|\\n)){16,}+(?:[A-Za-z0-9+/]*+=++)?",  # the same, wrapped
    r"(?m:^(?:[ \t]*+(?:0x)?[0-9a-fA-F]{4,16}+:?(?:[ \t]++[0-9a-fA-F]{2,8}+\b){4,}+.{0,40}+\n(?:\*\n)?){16,}+)",  # xxd
    rf"(?<!\w)(?:{_BYTE}(?:[,\s]++|(?=\\))){{8,}}+",  # a list of bytes
    rf"(?:[{_GARBAGE}][^{_GARBAGE}]{{0,20}}+(?=[{_GARBAGE}])){{8,}}+.",  # bytes that were taken for text
)


def without_binary_data(text: str) -> str:
    """The text with a short notice in place of each long run of data."""
    if len(text) < _SHORTEST:
        return text
    import re  # too slow an import for the hook of a short prompt

    def notice(found: re.Match[str]) -> str:
        data = found[0].rstrip()
        if len(data) < _SHORTEST:
            return found[0]
        return f"[{len(data):,} characters of data]" + found[0][len(data) :]

    for kind in _KINDS:
        text = re.sub(kind, notice, text)
    return text
