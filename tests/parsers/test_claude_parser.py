"""The captures are from the real program, run against a scripted model, less the rows and fields that nothing reads."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from claude import structured_patch
from hypothesis import given
from hypothesis import strategies as st

from parsers.agents.claude import AGENT as claude
from parsers.agents.claude import edits as claude_edits

CAPTURES = Path(__file__).parents[1] / "captures/claude-code"
TRANSCRIPTS = sorted(CAPTURES.glob("*/transcripts/**/*.jsonl"))


def load(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def hooked(scenario):
    return [event for payload in load(CAPTURES / scenario / "hooks.jsonl") for event in claude.hook(payload, [])]


def stored(scenario, pattern="**/*.jsonl"):
    paths = sorted((CAPTURES / scenario / "transcripts").glob(pattern))
    return [event for path in paths for event in claude.read(str(path), {})]


def of(events, *kinds):
    return [event for event in events if event.kind in kinds]


def changes(event):
    return [(edit.path, edit.before, edit.after, list(edit.parts)) for edit in event.call.edits]


def fire(name, **fields):
    return claude.hook({"hook_event_name": name, "session_id": "s", "cwd": "/p", "prompt_id": "t", **fields}, [])


def row(kind, content, uuid="u", **fields):
    message = {"content": content, "model": "m"} if kind == "assistant" else {"content": content}
    return {"type": kind, "message": message, "uuid": uuid, "sessionId": "s", "cwd": "/p", **fields}


def call(name, id="c", **arguments):
    return row("assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}])


def result(content="ok", id="c", beside=(), error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": error}
    return row("user", [block, *beside], **fields)


def queued(operation, **fields):
    return {"type": "queue-operation", "operation": operation, "sessionId": "s", **fields}


def relayed(inner, launch):
    data = {"type": "agent_progress", "agentId": "a1", "message": inner}
    return {"type": "progress", "data": data, "parentToolUseID": launch, "sessionId": "s", "cwd": "/p"}


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return str(path)


def resumed(path, data):
    """Read a file as it grows by half a line at a time, saving the cursor in between."""
    events, saved = [], "{}"
    with path.open("wb", buffering=0) as file:
        for line in data.splitlines(keepends=True):
            for half in (line[:40], line[40:]):
                file.write(half)
                cursor = json.loads(saved)
                events += claude.read(str(path), cursor)
                saved = json.dumps(cursor)
                assert " " not in json.dumps(cursor, separators=",:"), "the cursor holds words"
    return events


def plain(events):
    return [{**vars(event), "call": vars(event.call) | {"edits": changes(event)}, "session": None} for event in events]


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        path = tmp_path / "s.jsonl"
        events = list(claude.read(save(path, rows), {}))
        assert plain(resumed(path, path.read_bytes())) == plain(events)
        return events

    return read


@pytest.mark.parametrize("scenario", ["basic", "file-tools", "subagents", "interactive", "resume-fork-compact-clear"])
def test_hooks_and_transcripts_tell_the_same_story(scenario):
    def story(events):
        turns = {(e.kind, e.session, e.turn, e.subagent) for e in of(events, "prompt", "spawn")}
        prompts = {(e.turn, e.text) for e in of(events, "prompt")}
        edits = {e.call.id: (e.session, e.subagent, e.model, changes(e)) for e in of(events, "end") if e.call.edits}
        return turns, prompts, edits

    assert story(hooked(scenario)) == story(stored(scenario)) and all(story(hooked(scenario)))


def test_the_text_after_each_kind_of_edit():
    after = {Path(edit.path).name: edit.after for event in hooked("file-tools") for edit in event.call.edits}
    assert after["tabs.go"] == "func f() {\n\tif x {\n\t\treturn 2 & $x\t// one\n\t}\n}\n"
    assert after["quote.md"] == "say \u201cbye\u201d now\n"
    assert (after["del.txt"], after["nonl.txt"], after["bom.txt"]) == ("a\nc\n", "a\nB", "\ufeffa\nB\n")
    assert after["multi.py"].count("bar(") == 3 and after["made.txt"] == "made by Edit\n"
    assert json.loads(after["nb.ipynb"])["cells"]


def test_a_subagent_is_bound_to_its_launch_and_a_notification_to_its_call():
    for events in (hooked("subagents"), stored("subagents")):
        turn = next(e.turn for e in events if e.text == "Start the slow job in the background")
        [write] = [e for e in events if e.call.edits and e.call.edits[0].path.endswith("slow.py")]
        assert [e.turn for e in of(events, "spawn") if e.subagent == write.subagent] == [turn]
        assert write.turn in (turn, "")
        assert write.transcript.endswith(f"/{write.session}/subagents/agent-{write.subagent}.jsonl")
        assert [e.call.id for e in of(events, "wake")] == ["toolu_01efca480735864434bd3325"]


def test_an_old_subagent_file_finds_its_turn_in_the_parent():
    events = stored("v2.1.50")
    assert [e.turn for e in of(events, "spawn")] == [e.turn for e in of(events, "prompt")] != [""]


def test_shell_hooks():
    arguments = {"tool_name": "Bash", "tool_use_id": "c", "tool_input": {"command": "make"}}
    [begin], [failed] = fire("PreToolUse", **arguments), fire("PostToolUseFailure", **arguments, duration_ms=1500)
    [left] = fire("PostToolUse", **arguments, tool_response={"backgroundTaskId": "b"})
    assert (begin.kind, begin.call.command, begin.call.id, begin.turn) == ("begin", "make", "c", "t")
    assert (failed.kind, failed.call.seconds, failed.call.background, left.call.background) == ("end", 1.5, False, True)


def test_writes_that_are_staged_huge_or_changed_by_a_person(tmp_path):
    def write(**response):
        arguments = {"tool_name": "Write", "tool_use_id": "c", "tool_input": {"file_path": "/p/a", "content": "mine"}}
        return fire("PostToolUse", **arguments, tool_response=response, transcript_path=str(tmp_path / "s.jsonl"))

    assert write(staged=True) == []
    [huge] = write(type="update", originalFile=None)
    assert (changes(huge), huge.text) == ([("/p/a", None, "mine", [])], "")
    [changed] = write(type="create", content="theirs", userModified=True)
    assert (changed.call.edits[0].after, changed.text) == ("theirs", "mine")
    save(tmp_path / "s.jsonl", [call("Write", file_path="/p/a", content="proposed")])
    assert write(type="create", content="mine", userModified=True)[0].text == "proposed"


@pytest.mark.parametrize(
    ("tool", "arguments", "written"),
    [
        ("do", {"files": [{"path": "Makefile", "content": "a b"}], "see": "src/b.py"}, ["/p/Makefile"]),
        ("search", {"query": "what is a.b", "url": "https://a.org/b.html"}, []),
        ("read_file", {"path": "a.py"}, []),
        ("run_tests", {"path": "a.py", "code": "x"}, []),
        ("convert", {"path": "a.md", "output_path": "a.html", "output_format": "html"}, ["/p/a.html"]),
        ("edit_file", {"path": "a.py", "newText": "x", "dryRun": True}, []),
        ("create_or_update_file", {"repo": "a/b", "path": "a.py", "content": "x"}, []),
        ("deleteFiles", {"paths": [f"{n}.py" for n in range(50)]}, [f"/p/{n}.py" for n in range(20)]),
    ],
)
def test_an_mcp_call_is_watched_and_targets_only_what_it_says_it_writes(tool, arguments, written):
    [begin] = fire("PreToolUse", tool_name=f"mcp__fs__{tool}", tool_input=arguments)
    assert begin.call.unfamiliar and [edit.path for edit in begin.call.edits] == written


def test_other_agents_payloads_and_replies(monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    assert {claude.sender(each) for each in load(CAPTURES / "copilot-look-alike.jsonl")} == {"copilot"}
    own = [payload for path in CAPTURES.glob("*/hooks.jsonl") for payload in load(path)]
    assert {claude.sender(payload) for payload in own} == {""}
    replies = {p["hook_event_name"]: claude.reply(p, [], "hello") for p in load(CAPTURES / "basic/hooks.jsonl")}
    assert {name: text for name, text in replies.items() if text} == {"SessionStart": "hello"}
    with pytest.raises(ValueError):
        claude.hook({}, [])


def test_hooks_load_nothing_slow():
    code = f"""import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from parsers import jsonl
from parsers.agents.claude import AGENT as claude
assert [claude.hook(row, []) for row in jsonl.rows({str(CAPTURES / "file-tools/hooks.jsonl")!r}, {{}})]
assert not {{"re", "json", "typing", "dataclasses", "pathlib", "datetime", "collections"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-I", "-S", "-c", code], check=True)


def test_slash_commands_and_a_queued_message():
    first, _, task, steer, _ = of(stored("slash-and-queued-prompts"), "prompt", "steer")
    assert (first.text, first.detail) == ("/fix the off-by-one", "Please fix this problem: the off-by-one")
    assert (steer.kind, steer.text, steer.turn) == ("steer", "Also add extra.py", task.turn)
    assert {e.text[:7] for e in of(stored("resume-fork-compact-clear"), "prompt")} == {"Create "}


def test_an_interrupted_command_ran_and_a_refused_one_did_not(read):
    assert [e.call.command for e in of(stored("interactive"), "end") if e.call.command] == [
        "echo a > slow.txt; sleep 20"
    ]
    refusal = result("The user doesn't want to proceed with this tool use.", error=True)
    assert not of(read(call("Bash", command="rm x"), refusal), "end")
    assert of(read(call("Bash", command="false"), result("Exit code 1", error=True)), "end")


def test_shell_edits_in_a_transcript():
    edits = [change for event in of(stored("bash-edit-diff"), "end") for change in changes(event)]
    assert ("/home/dev/project/gen.py", "", "def gen():\n\treturn 1\n", []) in edits
    assert ("/home/dev/project/old.py", None, None, [(1, "a = 1\nb = 2\n", "a = 2\nb = 2\n")]) in edits
    assert ("/home/dev/project/README.md", "# demo\n", "", []) in edits
    assert ("/home/dev/project/long.txt", None, None, []) in edits


def test_mid_turn_messages_in_older_releases(read):
    reason = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nuse b.py"
    attachment = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and test it"}}
    events = read(
        *(queued("enqueue", content="lost in a crash"), row("user", "go on", "t1")),
        *(call("Write", file_path="a.py", content="a"), result(reason, error=True)),
        *(queued("enqueue", content="taken back"), queued("popAll")),
        *(queued("enqueue", content="<task-notification>x"), queued("enqueue", content="and test it")),
        *(queued("remove"), queued("remove"), attachment),
        *(
            call("Read", file_path="b.py"),
            result("the user said:\nsecret", beside=[{"type": "text", "text": "log it"}]),
        ),
    )
    assert [(e.text, e.turn) for e in of(events, "steer")] == [(t, "t1") for t in ("use b.py", "and test it", "log it")]
    assert not of(events, "end") and [e.detail for e in of(events, "begin")] == ["a.py", "b.py"]


def test_only_a_persons_words_start_a_turn(read):
    events = read(
        row("user", "<ide_selection>a.py</ide_selection>\nfix this <system-reminder>psst</system-reminder>", "t1"),
        row("user", "This session is being continued from a previous one", isCompactSummary=True),
        *(row("user", "<command-name>/model</command-name>"), row("user", "<local-command-stdout>Set")),
        *(row("user", "<bash-input>ls</bash-input>"), row("user", "Stop hook feedback:\nno")),
        *(row("user", "<task-notification>done"), row("assistant", "Still here")),
        row("user", [{"type": "image"}], "t2"),
        row("user", '<pasted_content id="1">\n# prov:private\nx\n</pasted_content id="1">', "t3"),
    )
    expected = [("fix this", "t1"), ("Still here", "t1"), ("[image]", "t2"), ("# prov:private\nx", "t3")]
    assert [(e.text, e.turn) for e in events] == expected


def test_a_relayed_subagent_outlives_its_turn(read):
    events = read(
        *(row("user", "delegate it", "t1"), call("Task", "task", prompt="write it"), row("user", "what else", "t2")),
        relayed(call("Write", file_path="/p/a.py", content="a\n"), "task"),
        relayed(result("File created successfully"), "task"),
    )
    assert [(e.kind, e.turn) for e in events if e.subagent == "a1"] == [("spawn", "t1"), ("begin", "t1"), ("end", "t1")]
    assert changes(events[-1]) == [("/p/a.py", "", "a\n", [])]


def test_a_subagent_of_a_subagent_belongs_to_the_first_launch(tmp_path):
    def rows(agent, turn, *more):
        return [
            {**each, "isSidechain": True, "agentId": agent, "promptId": turn} for each in (row("user", "do"), *more)
        ]

    folder = tmp_path / "s/subagents"
    save(folder / "agent-a.jsonl", rows("a", "t1", call("Agent", "launch")))
    save(folder / "agent-b.meta.json", [{"toolUseId": "launch", "spawnDepth": 2}])
    [spawn, _] = claude.read(save(folder / "agent-b.jsonl", rows("b", "newest")), {})
    assert (spawn.subagent, spawn.turn, spawn.call.id) == ("b", "t1", "launch")


def test_a_summary_is_one_line_and_never_half_a_word(read):
    [event] = read(call("Bash", command="echo one\ntwo " + "x" * 300))
    assert event.detail == "echo one two \u2026" and len(event.call.command) > 300


@given(st.data())
def test_edits_are_replayed_or_placed(data):
    lines = [
        f"{indent}v{n} = f({n})"
        for n, indent in enumerate(data.draw(st.lists(st.sampled_from(["", "\t"]), min_size=1)))
    ]
    before = "\n".join(lines) + "\n"
    first = data.draw(st.integers(0, len(lines) - 1))
    quoted = lines[first : data.draw(st.integers(first + 1, len(lines)))]
    at = data.draw(st.integers(0, len(quoted)))
    old = "\n".join(quoted).lstrip()
    new = "\n".join([*quoted[:at], "added()", *quoted[at + data.draw(st.integers(0, 2)) :]]).lstrip()
    after = before.replace(old, new)
    response = {"structuredPatch": structured_patch(before.replace("\t", "  "), after.replace("\t", "  "))}
    arguments = {"file_path": "/p/a", "old_string": old, "new_string": new}
    assert claude_edits.of_tool("Edit", arguments, {**response, "originalFile": before}, "/p").after == after
    assert claude_edits.of_tool("Edit", arguments, response, "/p").parts == [(first + 1, old, new)]


def test_replace_all_is_placed_at_each_occurrence():
    before = "f(f(1))\n" + "x\n" * 9 + "f(2)\n"
    response = {"structuredPatch": structured_patch(before, before.replace("f(", "g("))}
    arguments = {"file_path": "/p/a", "old_string": "f(", "new_string": "g(", "replace_all": True}
    assert [line for line, _, _ in claude_edits.of_tool("Edit", arguments, response, "/p").parts] == [1, 1, 11]


@pytest.mark.parametrize("source", [path for path in TRANSCRIPTS if "agent-" not in path.name], ids=lambda p: p.stem)
def test_reading_resumes_anywhere(source, tmp_path):
    events = resumed(tmp_path / source.name, b'{"torn\n' + source.read_bytes())
    assert plain(events) == plain(claude.read(str(tmp_path / source.name), {})) != []


def test_the_cursor_stays_small(tmp_path):
    cursor = {}
    rows = [each for n in range(2000) for each in (call("Bash", f"c{n}"), queued("enqueue", content="a"))]
    assert len(list(claude.read(save(tmp_path / "s.jsonl", rows), cursor))) == 2000 and len(json.dumps(cursor)) < 10_000


@given(st.sampled_from(TRANSCRIPTS), st.randoms(use_true_random=True))
def test_rows_of_the_wrong_shape(tmp_path_factory, source, rng):
    def spoiled(value):
        if rng.random() < 0.04:
            return rng.choice([None, 7, -1, True, "", "\0", [], [None], [[]], {}, [{}], {"type": []}])
        if isinstance(value, dict):
            return {key: spoiled(each) for key, each in value.items()}
        return [spoiled(each) for each in value] if isinstance(value, list) else value

    for event in claude.read(save(tmp_path_factory.getbasetemp() / "spoiled.jsonl", map(spoiled, load(source))), {}):
        assert all(isinstance(getattr(event, name), str) for name in ("session", "turn", "text", "cwd", "model"))


def test_finding_transcripts(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    long = "/" + "d" * 250

    def put(name, cwd, home=tmp_path):
        return save(home / "projects" / name, [queued("dequeue"), row("user", "hi", cwd=cwd)])

    subagent = put("-w-my-app/a/subagents/agent-1.jsonl", "/w/my.app")
    wanted = {
        put("-w-my-app/a.jsonl", "/w/my.app"),
        put("-w-my-app-src/b.jsonl", "/w/my.app/src", home=Path.home() / ".claude"),
        put("-w-tree/moved.jsonl", "/elsewhere"),
        put("-" + "d" * 199 + "-1x2y/c.jsonl", long),
        put("-w---/d.jsonl", "/w/\U0001f600"),
    }
    put("-w-my-app-v2/sibling.jsonl", "/w/my.app-v2")
    put("-w-my-app/same-name.jsonl", "/w/my/app")
    put("-w-my-app/a/subagents/agent-acompact-1.jsonl", "/w/my.app")
    *parents, last = claude.transcripts(["/w/my.app", "/w/tree", long, "/w/\U0001f600"])
    assert (set(parents), last) == (wanted, subagent)
