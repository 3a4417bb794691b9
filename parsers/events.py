"""What every agent's hooks and transcripts are translated into.

Hooks import this module on each tool call, so it uses plain classes: `dataclasses` and `typing` would each cost more
than the rest of the hook.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Literal

    Json = dict[str, Any]
    Kind = Literal[
        "start", "prompt", "steer", "wake", "spawn", "task", "detach", "say", "think", "begin", "end", "stop", "close",
        "usage", "bill",
    ]  # fmt: skip
    # The line where the old text starts (0 if that is unknown), the old text, and the new text.
    # It is a plain tuple because its `repr` goes into ids that are stored.
    Part = tuple[int, str, str]


IMAGE = "[image]"  # the text of a prompt that has only a picture
PLAN_HEADING = "Proposed plan:\n\n"  # opens a `say` that the agent's own interface offers for approval
DERIVED = "~"  # opens an id that prov made up. Ids are stored with it, so it cannot be a field of its own.
_END_OF_TIME = 1 << 37  # seconds; JSON can hold a time that is no number, or that no calendar has


def _possible(path: str) -> str:
    """A path without what JSON can hold and no file's name can."""
    try:
        path.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        path = path.encode(errors="replace").decode()
    return path.replace("\0", "?")


class Edit:
    """One file's change, as far as the agent reports it.

    `before` and `after` are whole texts: empty for a file that does not exist, None if not reported. `parts`, in file
    order, stand in for them in transcripts.
    """

    __slots__ = ("after", "before", "parts", "path")

    def __init__(
        self, path: str, before: str | None = None, after: str | None = None, parts: Sequence[Part] = ()
    ) -> None:
        self.path = _possible(path)
        self.before = before
        self.after = after
        self.parts = parts

    def is_exact(self) -> bool:
        return self.before is not None and self.after is not None


class ToolCall:
    """One use of a tool. An event that is about no call has an empty one."""

    def __init__(
        self,
        id: str = "",
        tool: str = "",
        *,
        command: str = "",
        edits: Sequence[Edit] = (),
        unfamiliar: bool = False,
        background: bool = False,
        seconds: float | None = None,
        began: float = 0,
    ) -> None:
        # The agent's own id, the same in hooks and transcripts; from `derived_id` if it has none. Any id may repeat.
        self.id = _storable(id)
        self.tool = _storable(tool)
        self.command = command  # what a shell tool runs
        self.edits = edits  # with absolute paths
        # The tool is not known to be read-only, nor to write just the files that it names: an MCP tool, or a new one.
        # The whole tree is then watched, as for a shell command. `edits` are the paths that its arguments say it
        # writes, if any, and the event's `text` is all the strings in its arguments.
        self.unfamiliar = unfamiliar
        self.background = background  # it goes on after its `end`
        self.failed = False  # on the `end` of a shell command, which may still have written files
        self.seconds = seconds  # how long it ran, permission prompt excluded
        self.began = began  # on an `end` in a transcript, unless its `begin` comes just before it

    @property
    def has_derived_id(self) -> bool:
        return is_derived(self.id)


class Response:
    """The tokens of one answer of a model. If its `id` comes again, the larger count stands; an empty one never does.

    `input` is all that was not read from the cache, so it includes what was written there. `output` includes reasoning.
    """

    def __init__(
        self, id: str, *, input: int = 0, cached: int = 0, output: int = 0, cost: float = 0, weight: float = 0
    ) -> None:
        self.id = _storable(id)
        self.input = max(input, 0)
        self.cached = cached
        self.output = output
        self.cost = cost  # in US dollars; 0 if the agent does not say
        self.weight = weight  # its claim on a later `bill`
        self.partial = False  # the count is known to be short


class Context:
    """Where and when events take place. Those of one hook call, or of one row of a transcript, share it."""

    def __init__(
        self,
        session: str,
        *,
        turn: str = "",
        subagent: str = "",
        agent: str = "",
        model: str = "",
        cwd: str = "",
        roots: Sequence[str] = (),
        transcript: str = "",
        time: float = 0,
    ) -> None:
        self.session = session  # the main conversation's id, also for a subagent
        self.turn = turn  # the agent's own id, the same in hooks and transcripts; empty if it has none
        self.subagent = subagent
        self.agent = agent  # overrides the adapter's NAME
        self.model = model
        self.cwd = cwd
        self.roots = roots  # the workspace's folders, where hooks do not say which of them a prompt is about
        self.transcript = transcript
        self.time = time  # seconds since the epoch; 0 in a hook


class Event:
    """Something that happened in a conversation. It has its own copy of each field of its `Context`.

    | kind       | meaning                                                                                      |
    | start      | The session starts or resumes.                                                               |
    | prompt     | A person's message, `text`. It starts a turn, or joins it if `turn` has started already.     |
    | steer      | A person's message that joins the running turn.                                              |
    | wake       | `turn` starts with no prompt. It belongs to the turn that launched `task` or made `call`.    |
    | detach     | A call goes on in the background, as `task`. Its `end` may say so instead.                   |
    | spawn      | `subagent` is launched; all it does belongs to `turn`, or to the running turn.               |
    | task       | What the agent tells `subagent` to do, as `text`. It follows the `spawn`.                    |
    | say, think | The agent's visible `text`, and its reasoning.                                               |
    | begin      | `call` is about to run: a shell command, or a tool that will write the paths of its edits.   |
    | end        | `call` has run. It needs no `begin` if its edits have their `before`.                        |
    | stop       | The turn is over; `text` is the agent's last message.                                        |
    | close      | The session is over; `text` says why.                                                        |
    | usage      | A model has answered, with `response`. Without one: `subagent` has worked, so some are due.  |
    | bill       | `model` has cost `response.cost` since the last bill, for `response.weight` in all.          |

    A hook's `say` or `stop` may have a `response` too, which spares it a second event.
    On `begin` and `end`, `text` is the text that the call says it writes, which tells overlapping calls apart.
    `detail` is what a slash command expands to on a `prompt`, and a one-line summary of the arguments on a `begin`.
    A `wake` that names no task and no call stands for a prompt that is lost, and its `text` is what is left of that.
    """

    def __init__(
        self,
        kind: Kind,
        context: Context,
        *,
        text: str = "",
        detail: str = "",
        task: str = "",
        call: ToolCall | None = None,
        response: Response | None = None,
    ) -> None:
        self.kind = kind
        self.text = text
        self.detail = detail
        self.task = _storable(task)
        self.call = call or ToolCall()
        self.response = response

        self.session = _storable(context.session)
        self.turn = _storable(context.turn)
        self.subagent = _storable(context.subagent)
        self.agent = _storable(context.agent)
        self.model = _storable(context.model)
        self.cwd = _possible(context.cwd)
        self.roots = [_possible(root) for root in context.roots]
        self.transcript = context.transcript
        self.time = context.time if 0 <= context.time < _END_OF_TIME else 0

    @property
    def has_derived_turn(self) -> bool:
        """Whether the adapter made up the turn's id, from its place in a transcript."""
        return is_derived(self.turn)

    def moved_to(self, cwd: str) -> Event:
        """A copy that takes place in another folder."""
        copy = Event(self.kind, Context(self.session))
        vars(copy).update(vars(self), cwd=cwd)
        return copy


def _storable(name: str) -> str:
    """JSON can hold half a character, which no database does."""
    return name.encode(errors="replace").decode()


def digest(data: bytes, size: int = 8) -> str:
    """A short hash, of `size` bytes, in hexadecimal."""
    from _blake2 import blake2b  # what hashlib exports, without loading OpenSSL

    return blake2b(data, digest_size=size).hexdigest()


def derived_id(*parts: str) -> str:
    """An id for a call that has none, from its session, tool and arguments. A repeated call repeats it."""
    return DERIVED + digest("\0".join(parts).encode(errors="replace"))


def is_derived(name: str) -> bool:
    """Whether prov made up an id, rather than the agent."""
    return name.startswith(DERIVED)
