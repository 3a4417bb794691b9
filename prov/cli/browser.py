"""`prov show -i`: the conversations behind a commit, in which a message can be redacted or a turn made private."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, OptionList, Static

from prov import removal
from prov.errors import ProvError
from prov.query.engine import Engine
from prov.query.wording import clip, count, local_time, plain
from prov.review.commit import summary
from prov.store.note import Turn

_LABELS = {"prompt": "Prompt", "steer": "Then", "context": "Context", "think": "Thinking", "tool": "Tool"}
_PUSHED = " The remote has had it already; `prov redact-history` replaces what is there."


class Row(NamedTuple):
    turn: Turn
    kind: str
    text: str
    lines: int  # that its turn wrote in this commit


class Confirm(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("y,enter", "dismiss(True)", "Yes"),
        ("n,escape,q", "dismiss(False)", "No"),
    ]

    def __init__(self, question: str, text: str) -> None:
        super().__init__()
        self.question = Text.assemble((question, "bold"), "\n\n", plain(clip(text, 300)), ("\n\ny: yes   n: no", "dim"))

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
        self.engine, self.commit = engine, commit
        self.rows: list[Row] = []
        self.list, self.whole = OptionList(), Static()

    def compose(self) -> ComposeResult:
        yield self.list
        yield VerticalScroll(self.whole)
        yield Footer()

    def on_mount(self) -> None:
        self._load()

    def _load(self) -> None:
        found, at = summary(self.engine, self.commit), self.list.highlighted
        self.rows = [
            row
            for session in dict.fromkeys(e["session"] for e in found["prompts"])
            for row in self._rows(session, found["prompts"])
        ]
        self.list.border_title = Text(plain(f"{self.commit[:8]} {found['subject']}"))
        self.list.clear_options().add_options(map(self._line, self.rows))
        self.list.highlighted = next((n for n, row in enumerate(self.rows) if row.lines), 0) if at is None else at

    def _rows(self, session: str, entries: list[dict[str, Any]]) -> Iterator[Row]:
        """The conversation, and beside it whatever only the note says, as when a teammate shared no conversation."""
        noted = {entry["turn"]: entry for entry in entries if entry["session"] == session}
        told = {turn.id: turn for turn in self.engine.conversation(session)}
        turns = {name: each.heading for name, each in told.items()}
        turns |= {name: turn for name in noted if (turn := self.engine.index.turn(name))}
        for turn in sorted(turns.values(), key=lambda turn: turn.time):
            entry: dict[str, Any] = noted.get(turn.id, {"lines": 0, "reasoning": []})
            if talk := told.get(turn.id):
                said = [("prompt", talk.prompt or ""), *talk.messages]
            else:
                said = [("prompt", entry["prompt"] or ""), *(("steer", text) for text in entry["also"])]
                said += [("context", entry["context"])] * bool(entry["context"]) + [
                    ("say", text) for text in entry["reasoning"]
                ]
            yield from (Row(turn, kind, text, entry["lines"]) for kind, text in said)

    def _line(self, row: Row) -> Text:
        label, text = f"{_LABELS.get(row.kind, 'Agent'):9}", plain(clip(row.text, 300))
        if row.kind != "prompt":
            return Text.assemble(("  " + label, "dim"), (text, "dim" if row.kind in ("tool", "think") else ""))
        private = "private " * self.engine.markers().private(row.turn)
        wrote = f"+{row.lines:,} " * bool(row.lines)
        return Text.assemble(
            (label + "  ", "bold cyan"), (private, "red"), (wrote, "green"), (text or "(not recorded)", "bold")
        )

    def on_option_list_option_highlighted(self) -> None:
        if row := self._row():
            pane = self.query_one(VerticalScroll)
            wrote = f" · this turn wrote {count(row.lines, 'line')} here" * bool(row.lines)
            pane.border_title = local_time(row.turn.time) + wrote
            pane.scroll_home(animate=False)
            self.whole.update(Text(plain(row.text)))

    def _row(self) -> Row | None:
        return None if self.list.highlighted is None else self.rows[self.list.highlighted]

    def action_jump(self, step: int) -> None:
        others = range((self.list.highlighted or 0) + step, len(self.rows) if step > 0 else -1, step)
        self.list.highlighted = next((n for n in others if self.rows[n].kind == "prompt"), self.list.highlighted)

    def action_redact(self) -> None:
        def redact(row: Row) -> str:
            done = removal.redact_text(self.engine.index, row.turn.id, row.text)
            kept = " The agent's own transcript still has it." * bool(done.transcripts)
            return f"Redacted in {count(len(done.turns), 'turn')}." + _PUSHED * done.on_remote + kept

        self._ask("Redact this message? It cannot be undone.", redact)

    def action_private(self) -> None:
        def hide(row: Row) -> str:
            pushed = removal.on_remote(self.engine.index, [row.turn.id])
            removal.make_private(self.engine.index, [row.turn.id])
            return "The turn is private, and so are the agent's later words." + _PUSHED * pushed

        self._ask("Keep this whole turn on this machine? It cannot be undone.", hide)

    def _ask(self, question: str, act: Callable[[Row], str]) -> None:
        def answered(yes: bool | None) -> None:
            if yes and row:
                try:
                    self.notify(act(row), markup=False, timeout=10)
                except (ProvError, OSError) as error:
                    self.notify(plain(str(error)), severity="error", markup=False, timeout=20)
                self.engine.refresh()
                self._load()

        if row := self._row():
            self.push_screen(Confirm(question, row.text), answered)
