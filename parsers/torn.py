"""What can still be told from the start of a row that a crash or a full disk cut short."""

from __future__ import annotations

from parsers.events import derived_id
from parsers.jsonl import Torn, loads
from parsers.values import string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Json


def field(row: Torn, name: str) -> str:
    """The first text under this name, at any depth; empty if the row ends before it does."""
    import re

    found = re.search(rf'"{name}"\s*:\s*"(?:[^"\\]|\\.)*+"', row.text)
    return string(loads("{" + found[0] + "}"), name) if found else ""


def types(row: Torn, name: str = "type") -> list[str]:
    """Each word under this name, outermost first."""
    import re

    return re.findall(rf'"{name}"\s*:\s*"([\w.-]+)"', row.text)


def words(row: Torn) -> str:
    """The row as lines of text, in which to look for a privacy mark. It is not fit to be stored."""
    return row.text.replace("\\n", "\n").replace('"', "\n")


def turn_name(session: str, cursor: Json) -> str:
    """A name for the turn that the row just read may have started, and whose prompt is lost."""
    return derived_id(session, "torn", str(cursor["offset"]))
