"""`prov show -i`: the conversations behind a commit, in which a message can be redacted or a turn made private."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, OptionList, Static

from prov import removal
from prov.cli.output import short
from prov.errors import ProvError
from prov.query import reason_words
from prov.query.answers import WordsJson
from prov.query.engine import Engine
from prov.query.wording import clip, count, local_time, plain
from prov.reasons import titles
from prov.review.answers import SummaryJson
from prov.review.commit import summary
from prov.review.deleting_turns import deleting_turns
from prov.store.conversations import Message
from prov.store.note import Turn

_LABELS = {"prompt": "Prompt", "steer": "Then", "context": "Context", "think": "Thinking", "tool": "Tool"}
_PUSHED = " The remote has had it already; `prov redact-history` replaces what is there."
_PREVIEW_LENGTH = 300  # characters; more than a row of the list can show


class Work(NamedTuple):
    """What a turn did in this commit."""

    session: str
    words: WordsJson
    reasoning: list[str]
    written: int  # lines
    deleted: int


class Row(NamedTuple):
    """One message in the list."""

    turn: Turn
    kind: str
    text: str
    work: Work | None  # its turn's


def _rows(engine: Engine, commit: SummaryJson) -> list[Row]:
    """The messages of every conversation that one of a commit's prompts belongs to."""
    by_session: dict[str, dict[str, Work]] = {}
    for work in _work(commit):
        by_session.setdefault(work.session, {})[work.words["turn"]] = work
    rows: list[Row] = []
    for session, works in by_session.items():
        rows += _session_rows(engine, session, works)
    return rows


def _work(commit: SummaryJson) -> Iterator[Work]:
    deleting = deleting_turns(commit["removals"])
    for entry in commit["prompts"]:
        deleted = deleting.pop(entry["turn"], None)
        yield Work(entry["session"], entry, entry["reasoning"], entry["lines"], deleted.lines if deleted else 0)
    for origin, lines, _ in deleting.values():
        reasoning = [origin["reasoning"]] if origin["reasoning"] else []
        yield Work(origin["session"], origin, reasoning, written=0, deleted=lines)


def _session_rows(engine: Engine, session: str, works: Mapping[str, Work]) -> Iterator[Row]:
    """The conversation, and beside it whatever only the note says, as when a teammate shared no conversation.

    `works` is by turn.
    """
    conversation = {turn.id: turn for turn in engine.conversation(session)}
    turns = {turn_id: turn.heading for turn_id, turn in conversation.items()}
    for turn_id in works:
        if noted := engine.index.turn(turn_id):
            turns[turn_id] = noted
    for turn in sorted(turns.values(), key=lambda turn: turn.time):
        if stored := conversation.get(turn.id):
            messages = [Message("prompt", stored.prompt or ""), *stored.messages]
        else:
            messages = _noted_messages(works[turn.id])
        for message in messages:
            yield Row(turn, message.kind, message.text, works.get(turn.id))


def _noted_messages(work: Work) -> list[Message]:
    words = work.words
    messages = [Message("prompt", words["prompt"] or "")]
    messages += [Message("steer", text) for text in words["also"]]
    if words["context"]:
        messages.append(Message("context", words["context"]))
    messages += [Message("say", text) for text in work.reasoning]
    return messages


def _title(prompt: Row) -> str:
    if prompt.work:
        return prompt.work.words["title"] or ""
    return titles.of_prompt(prompt.text)


def _whole(row: Row) -> Text:
    """A message's text. Above a prompt's, which may be pages long, are the reasons for what its turn did."""
    if row.kind != "prompt" or not row.work:
        return Text(plain(row.text))
    words = row.work.words
    reasons = reason_words.beyond_prompt(words, _PREVIEW_LENGTH)
    why = "\n".join(reason_words.spoken(reason, words["turn"]) for reason in reasons) or reason_words.lack(words)
    if not why:
        return Text(plain(row.text))
    return Text.assemble(("Why\n", "bold"), plain(why), ("\n\nPrompt\n", "bold"), plain(row.text))


class Confirm(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("y,enter", "dismiss(True)", "Yes"),
        ("n,escape,q", "dismiss(False)", "No"),
    ]

    def __init__(self, question: str, text: str) -> None:
        super().__init__()
        preview = plain(clip(text, _PREVIEW_LENGTH))
        self.question = Text.assemble((question, "bold"), "\n\n", preview, ("\n\ny: yes   n: no", "dim"))

    def compose(self) -> ComposeResult:
        yield Static(self.question)


class Browser(App[None]):
    """Words reach widgets only as `Text`, so that none is read as markup."""

    CSS = """
    OptionList, VerticalScroll { border: round $primary-muted; padding: 0 1; background: $background; }
    OptionList { height: 3fr; max-height: 100%; text-wrap: nowrap; text-overflow: ellipsis; }
    VerticalScroll { height: 2fr; }
    OptionList:focus, VerticalScroll:focus { border: round $primary; }
    Confirm { align: center middle; }
    Confirm Static { width: 70; max-width: 100%; border: round $warning; padding: 1 2; }
    """
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        ("r", "redact", "Redact message"),
        ("p", "private", "Make turn private"),
        ("right_square_bracket", "jump(1)", "Next turn"),
        ("left_square_bracket", "jump(-1)", "Previous"),
        ("q,escape", "quit", "Quit"),
    ]

    def __init__(self, engine: Engine, commit: str) -> None:
        super().__init__()
        self.engine = engine
        self.commit = commit
        self.rows: list[Row] = []
        self.list = OptionList()
        self.whole = Static()  # the whole text of the highlighted message

    def compose(self) -> ComposeResult:
        yield self.list
        yield VerticalScroll(self.whole)
        yield Footer()

    def on_mount(self) -> None:
        self._load()

    def _load(self) -> None:
        """Read the messages afresh, and keep the highlight where it is."""
        found = summary(self.engine, self.commit)
        highlighted = self.list.highlighted
        self.rows = _rows(self.engine, found)
        self.list.border_title = Text(plain(f"{short(self.commit)} {found['subject']}"))
        self.list.clear_options().add_options(self._option(row) for row in self.rows)
        self.list.highlighted = self._first_that_wrote() if highlighted is None else highlighted

    def _first_that_wrote(self) -> int:
        for position, row in enumerate(self.rows):
            if row.work:
                return position
        return 0

    def _option(self, row: Row) -> Text:
        label = f"{_LABELS.get(row.kind, 'Agent'):9}"
        text = plain(clip(row.text, _PREVIEW_LENGTH))
        if row.kind != "prompt":
            style = "dim" if row.kind in ("tool", "think") else ""
            return Text.assemble(("  " + label, "dim"), (text, style))
        option = Text.assemble((label + "  ", "bold cyan"))
        if self.engine.markers().private(row.turn):
            option.append("private ", "red")
        if row.work and row.work.written:
            option.append(f"+{row.work.written:,} ", "green")
        if row.work and row.work.deleted:
            option.append(f"-{row.work.deleted:,} ", "red")
        return option.append(plain(_title(row)) or "(not recorded)", "bold")

    def on_option_list_option_highlighted(self) -> None:
        row = self._highlighted_row()
        if row is None:
            return
        title = local_time(row.turn.time)
        if row.work and row.work.written:
            title += f" · this turn wrote {count(row.work.written, 'line')} here"
        elif row.work:
            title += f" · this turn deleted {count(row.work.deleted, 'line')} here"
        pane = self.query_one(VerticalScroll)
        pane.border_title = title
        pane.scroll_home(animate=False)
        self.whole.update(_whole(row))

    def _highlighted_row(self) -> Row | None:
        return None if self.list.highlighted is None else self.rows[self.list.highlighted]

    def action_jump(self, step: int) -> None:
        """Highlight the next prompt, or with -1 the previous one, if there is one."""
        position = (self.list.highlighted or 0) + step
        while 0 <= position < len(self.rows):
            if self.rows[position].kind == "prompt":
                self.list.highlighted = position
                return
            position += step

    def action_redact(self) -> None:
        self._ask("Redact this message? It cannot be undone.", self._redact)

    def action_private(self) -> None:
        self._ask("Keep this whole turn on this machine? It cannot be undone.", self._make_private)

    def _redact(self, row: Row) -> str:
        done = removal.redact_text(self.engine.index, row.turn.id, row.text)
        notice = f"Redacted in {count(len(done.turns), 'turn')}."
        if done.on_remote:
            notice += _PUSHED
        if done.transcripts:
            notice += " The agent's own transcript still has it."
        return notice

    def _make_private(self, row: Row) -> str:
        was_pushed = removal.on_remote(self.engine.index, [row.turn.id])
        removal.make_private(self.engine.index, [row.turn.id])
        notice = "The turn is private, and so are the agent's later words."
        return notice + _PUSHED if was_pushed else notice

    def _ask(self, question: str, act: Callable[[Row], str]) -> None:
        """If the user says yes, `act` on the highlighted row, and show the notice that it returns."""
        row = self._highlighted_row()
        if row is None:
            return

        def answered(yes: bool | None) -> None:
            if not yes:
                return
            try:
                self.notify(act(row), markup=False, timeout=10)
            except (ProvError, OSError) as error:
                self.notify(plain(str(error)), severity="error", markup=False, timeout=20)
            self.engine.refresh()
            self._load()

        self.push_screen(Confirm(question, row.text), answered)
