"""Bytes to text and back. It is always UTF-8: nothing is guessed, and what does not fit is replaced.

File names are the exception. They go through `os.fsdecode`, which loses nothing.
"""


def decode(data: bytes) -> str:
    return data.decode(errors="replace")


def decode_line(line: bytes) -> str:
    """One line of a file, without the CR of a CRLF ending."""
    return decode(line.removesuffix(b"\r"))


def is_utf8(data: bytes) -> bool:
    """Whether `decode` has nothing to replace."""
    return encode(decode(data)) == data


def encode(text: str) -> bytes:
    return text.encode(errors="replace")


def well_formed(text: str) -> str:
    """The text without lone surrogates, which stand for bytes that were not UTF-8. SQLite and JSON-RPC refuse them."""
    return encode(text).decode()
