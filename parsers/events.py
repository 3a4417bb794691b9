"""What every agent's hooks and transcripts are translated into.

Hooks import this module on each tool call, so it uses plain classes: `dataclasses` and `typing` would each cost more
than the rest of the hook.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any, Literal, Protocol

    Json = dict[str, Any]
    Kind = Literal[
        "start", "prompt", "steer", "wake", "spawn", "detach", "say", "think", "begin", "end", "stop", "close"
    ]

    class Agent(Protocol):
        """One module of this package."""

        NAME: str  # as answers show it, such as "claude-code"
        RESUME: str  # the command that resumes a conversation, with {session} in it; empty if there is none

        def hook(self, payload: Json, args: Sequence[str]) -> list[Event]:
            """The events in one hook call; none if the payload is another agent's. Raises if it is unreadable."""

        def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
            """What the hook must print. `context` is text for the model at the start of a session, or empty."""

        def transcripts(self, roots: Sequence[str], since: float = 0) -> Iterator[str]:
            """The stored transcripts of conversations held in or below these folders, parents before subagents.

            Those that have not changed `since` a time are left out, unopened.
            """

        def read(self, transcript: str, cursor: Json) -> Iterator[Event]:
            """The events after `cursor`, which starts empty and is updated in place. It is saved, so holds no words."""


PLAN_HEADING = "Proposed plan:\n\n"  # opens a `say` that the agent's own interface offers for approval


def _possible(path: str) -> str:
    """A path without what JSON can hold and no file's name can."""
    try:
        path.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        path = path.encode(errors="replace").decode()
    return path.replace("\0", "?")


class Edit:
    """One file's change, as far as the agent reports it.

    `before` and `after` are whole texts: empty for a file that does not exist, None if not reported. `parts` stand in
    for them in transcripts: (the line where the old text starts or 0 if unknown, old text, new text), in file order.
    """

    __slots__ = ("after", "before", "parts", "path")

    def __init__(
        self, path: str, before: str | None = None, after: str | None = None, parts: Sequence[tuple[int, str, str]] = ()
    ) -> None:
        self.path, self.before, self.after, self.parts = _possible(path), before, after, parts


class Event:
    """Something that happened in a conversation.

    | kind       | meaning                                                                                      |
    | start      | The session starts or resumes.                                                               |
    | prompt     | A person's message, `text`. It starts a turn, or joins it if `turn` has started already.     |
    | steer      | A person's message that joins the running turn.                                              |
    | wake       | `turn` starts with no prompt. It belongs to the turn that launched `task` or made `call`.    |
    | detach     | A call goes on in the background, as `task`. Its `end` may say so instead.                   |
    | spawn      | `subagent` is launched; all it does belongs to `turn`, or to the running turn.               |
    | say, think | The agent's visible `text`, and its reasoning.                                               |
    | begin      | A call is about to run: a shell `command`, or a tool that will write the paths of `edits`.   |
    | end        | A call has run. It needs no `begin` if its `edits` have their `before`.                      |
    | stop       | The turn is over; `text` is the agent's last message.                                        |
    | close      | The session is over; `text` says why.                                                        |

    `turn` and `call` are the agent's own ids, the same in hooks and transcripts; `turn` is empty if it has none, and
    `call` then comes from `derived_id`. `session` is the main conversation's id, also for a subagent. On `begin` and
    `end`, `text` is the text that the call says it writes, which tells overlapping calls apart. `detail` is what a
    slash command expands to on a `prompt`, and a one-line summary of the arguments on a `begin`. `seconds` is how long
    the call ran, permission prompt excluded; `background` says that it goes on after its `end`. `time` is in seconds
    since the epoch, and 0 in a hook. Paths are absolute.

    Any id may repeat, so an `end` in a transcript says when its call `began`, unless its `begin` comes just before it.
    A `wake` that names no task and no call stands for a prompt that is lost, and its `text` is what is left of that.
    `roots` are the folders of the agent's workspace, where its hooks do not say which of them a prompt is about.

    A call is `unfamiliar` if its tool is not known to be read-only, nor to write just the files that it names: an MCP
    tool, or one that is new. The whole tree is then watched, as for a shell command. Its `edits` are the paths that
    its arguments say it writes, if any, and its `text` is all the strings in its arguments.
    """

    def __init__(
        self,
        kind: Kind,
        session: str,
        *,
        cwd: str = "",
        time: float = 0,
        transcript: str = "",
        turn: str = "",
        subagent: str = "",
        model: str = "",
        text: str = "",
        detail: str = "",
        call: str = "",
        tool: str = "",
        command: str = "",
        edits: Sequence[Edit] = (),
        seconds: float | None = None,
        background: bool = False,
        unfamiliar: bool = False,
        agent: str = "",
        task: str = "",
        began: float = 0,
        roots: Sequence[str] = (),
    ) -> None:
        # JSON can hold what no database does: half a character, or a time that is no number.
        names = (session, turn, subagent, model, call, tool, agent)
        session, turn, subagent, model, call, tool, agent = (each.encode(errors="replace").decode() for each in names)
        time, cwd = time if 0 <= time < 1 << 37 else 0, _possible(cwd)
        self.kind, self.session, self.cwd, self.time, self.transcript = kind, session, cwd, time, transcript
        self.turn, self.subagent, self.model, self.text, self.detail = turn, subagent, model, text, detail
        self.call, self.tool, self.command, self.edits = call, tool, command, edits
        self.seconds, self.background = seconds, background
        self.unfamiliar = unfamiliar
        self.task = task.encode(errors="replace").decode()
        self.began = began
        self.roots = [_possible(root) for root in roots]
        self.agent = agent  # overrides the adapter's NAME


def digest(data: bytes, size: int = 8) -> str:
    from _blake2 import blake2b  # what hashlib exports, without loading OpenSSL

    return blake2b(data, digest_size=size).hexdigest()


def derived_id(*parts: str) -> str:
    """An id for a call that has none, from its session, tool and arguments. A repeated call repeats it."""
    return "~" + digest("\0".join(parts).encode(errors="replace"))
