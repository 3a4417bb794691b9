"""Cursor's stored chats and its hooks, whose payloads name a workspace but no repository and no parent."""

import json
import subprocess

import pytest
import stored
from stored import START, backfill, cursor_chats, cursor_turn, cursor_write, jsonl, origin, past, place

from parsers.agents.cursor import AGENT as cursor

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


class Chat:
    def __init__(self, world, *roots):
        self.world, self.roots = world, [str(root) for root in roots]
        self.id, self.turn, self.env = stored.fresh(), stored.fresh(), world.env

    def fire(self, name, **fields):
        payload = {"hook_event_name": name, "conversation_id": self.id, "generation_id": self.turn}
        data = json.dumps(payload | {"workspace_roots": self.roots, "cursor_version": "3"} | fields).encode()
        argv = [self.world.prov, "hook", "cursor", "--adopt"]
        subprocess.run(argv, input=data, cwd=self.world.root, env=self.env, check=True, capture_output=True)

    def say(self, prompt):
        self.turn = stored.fresh()
        self.fire("beforeSubmitPrompt", prompt=prompt)
        return self

    def launch(self):
        call = f"call-{stored.fresh()}\nfc_1"
        self.fire("preToolUse", tool_name="Task", tool_use_id=call, tool_input={"prompt": "A model's task"})
        self.fire("subagentStart", generation_id=self.id, subagent_id=call, tool_call_id=call)
        return call

    def write(self, repo, name):
        arguments = {"file_path": str(repo.path / f"{name}.py"), "content": self.world.function(name)}
        call = {"tool_name": "Write", "tool_input": arguments, "tool_use_id": stored.fresh()}
        self.fire("preToolUse", **call)
        repo.write(f"{name}.py", arguments["content"])
        self.fire("postToolUse", **call)


def held(world):
    return b"".join(path.read_bytes() for path in (world.root / "home").rglob("*") if path.is_file()).decode()


def launch(task):
    return {"type": "tool_use", "name": "Subagent", "input": {"prompt": task}}


@pytest.mark.parametrize(
    ("stamp", "seconds"),
    [
        ("Thursday, Jan 1, 2026, 12:00 PM (UTC)", 0),
        ("Thursday, January 1, 2026, 5:31\u202fPM (UTC+5:30)", 60),
        ("Thursday, Jan 1, 2026, 12:02 AM (UTC-12)", 120),
        ("Thursday, Jan 1, 2026, 14:03 (UTC+2)", 180),
    ],
)
def test_a_prompt_is_dated_by_its_stamp(tmp_path, stamp, seconds):
    text = f"<timestamp>{stamp}</timestamp>\n<user_query>Ask</user_query>"
    (tmp_path / "chat.jsonl").write_text(jsonl([{"role": "user", "message": {"content": text}}]))
    [prompt] = cursor.read(str(tmp_path / "chat.jsonl"), {})
    assert prompt.time == START + seconds


@pytest.mark.parametrize("folder", [".dotfiles", "work (old)/app", "项目/app"])
def test_chats_are_found_whatever_the_folder_is_called(w, folder):
    repo, [step] = past(w, "one", folder=folder)
    rows = cursor_turn("Ask", START, cursor_write(step._replace(path="one.py"))) + cursor_turn("More?", START + 7200)
    place("cursor", repo).write_text(jsonl(rows))
    backfill(repo)
    assert origin(repo, "one")["prompt"] == "Ask"


def test_chats_of_another_workspace_are_read_only_if_they_name_a_file_here(w):
    repo, [step] = past(w, "one", folder="all/project")
    chats = cursor_chats(w.root / "home", repo.path.parent)
    chats.mkdir(parents=True)
    (chats / "here.jsonl").write_text(jsonl(cursor_turn("Ask", START, cursor_write(step))))
    sibling = step._replace(path=f"{repo.path}-2/one.py")
    (chats / "there.jsonl").write_text(jsonl(cursor_turn("Other", START, cursor_write(sibling))))
    assert backfill(repo)["transcripts"] == 1
    assert origin(repo, "one")["prompt"] == "Ask"


def test_a_stored_subagent_belongs_to_the_prompt_that_gave_its_task(w):
    repo, steps = past(w, "one", "two", "stray")
    parent = place("cursor", repo)
    parent.write_text(jsonl(cursor_turn("First", START, launch("one")) + cursor_turn("Second", START, launch("two"))))
    (parent.parent / "subagents").mkdir()
    for step in steps:
        rows = cursor_turn(step.name, START + 120, cursor_write(step))
        (parent.parent / f"subagents/{step.name}.jsonl").write_text(jsonl(rows))
    backfill(repo)
    assert [origin(repo, step.name)["prompt"] for step in steps] == ["First", "Second", None]


@pytest.mark.slow
def test_a_subagents_hooks_belong_to_the_only_turn_that_awaits_one(w):
    repo = w.repo()
    first = Chat(w, repo.path).say("First")
    task = first.launch()
    first.fire("stop")
    first.say("Meanwhile")
    child = Chat(w, repo.path)
    child.write(repo, "child")
    child.launch()
    Chat(w, repo.path).write(repo, "grandchild")
    first.fire("subagentStop", generation_id=first.id, subagent_id=task)
    Chat(w, repo.path).write(repo, "stranger")
    first.launch()
    Chat(w, repo.path).say("Second").launch()
    Chat(w, repo.path).write(repo, "doubtful")
    repo.commit()
    prompts = [origin(repo, name)["prompt"] for name in ("child", "grandchild", "stranger", "doubtful")]
    assert prompts == ["First", "First", None, None]


def test_an_edit_in_the_second_root_has_its_prompt(w):
    first, second = w.repo("first"), w.repo("second")
    Chat(w, first.path, second.path).say("Ask").write(second, "one")
    second.commit()
    assert origin(second, "one")["prompt"] == "Ask"


def test_a_prompt_waits_for_the_repository_below_a_plain_folder(w):
    repo, untouched = w.repo("all/deep/project"), w.repo("all/other")
    chat = Chat(w, w.root / "all").say(f"Ask the zebra with {SECRET}")
    assert "zebra" in held(w) and SECRET not in held(w)
    assert not any(path.stat().st_mode & 0o077 for path in (w.root / "home/.local/state/prov/workspaces").iterdir())
    chat.fire("afterAgentThought", text="One file will do.")
    chat.write(repo, "one")
    chat.fire("stop")
    assert "zebra" not in held(w)
    chat.say("Again").launch()
    Chat(w, w.root / "all").write(repo, "two")
    repo.commit()
    found = origin(repo, "one")
    assert found["prompt"].startswith("Ask the zebra") and found["reasoning"] == "One file will do."
    assert origin(repo, "two")["prompt"] == "Again"
    assert not untouched.holds("zebra")


def test_privacy_asked_for_before_a_repository_was_reached_holds_there(w):
    repo = w.repo("all/project")
    chat = Chat(w, w.root / "all").say("# prov:private session\nHello")
    chat.fire("stop")
    chat.say("The zebra merger").write(repo, "one")
    repo.commit()
    assert origin(repo, "one")["prompt"] == "The zebra merger" and not repo.git_holds("zebra")
    quiet = Chat(w, w.root / "all")
    quiet.env = w.env | {"PROV_RECORD_PROMPTS": "0"}
    quiet.say("The walrus merger")
    assert "walrus" not in held(w)


def test_backfill_obeys_a_marker_that_cursors_hooks_left(w):
    repo = w.repo()
    chat = Chat(w, repo.path)
    chat.env = w.env | {"PROV_RECORD": "0"}
    chat.say("The zebra merger").write(repo, "one")
    repo.commit()
    step = stored.Step("one", str(repo.path / "one.py"), repo.read("one.py"))
    now = int(repo.git("log", "-1", "--format=%ct")) - 1
    place("cursor", repo, chat.id).write_text(jsonl(cursor_turn("The zebra merger", now, cursor_write(step))))
    backfill(repo)
    assert not repo.holds("zebra")
