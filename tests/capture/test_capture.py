"""The installed hook, on what the real Claude Code sent and on calls that the stand-in does not make by itself."""

import json
import os
import shutil
import subprocess
import time

import pytest
from claude import structured_patch
from faults import CAPTURES, HOOK, HUMAN, UNKNOWN, errors, quiet, rows, said
from staged import sql

from parsers.agents.claude import AGENT as claude
from prov.capture.shell import Command


def fire(r, payload, **env):
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    done = subprocess.run(HOOK, input=data, cwd=r.path, env=r.world.env | env, capture_output=True, timeout=60)
    assert done.returncode == 0 and done.stderr == b""
    return done.stdout


def play(w, scenario, files=None):
    """Send a capture's payloads, and do to the tree what each call did. Only a session's start may print."""
    r, source = w.repo(), CAPTURES / "claude-code" / scenario

    def moved(path):
        text = path.read_text().replace("/home/dev/.claude/projects/-home-dev-project", f"{w.root}/transcripts")
        return text.replace("/home/dev/project", str(r.path))

    payloads = [json.loads(line) for line in moved(source / "hooks.jsonl").splitlines()]
    edits = {
        at: [e for event in claude.hook(payload, []) for e in event.call.edits] for at, payload in enumerate(payloads)
    }
    (r.path / "app.py").unlink()
    first = {edit.path: edit.before for each in reversed(edits.values()) for edit in each}
    for path, text in (first | (files or {})).items():
        if text:
            r.write(path, text)
    r.commit()
    for at, payload in enumerate(payloads):
        for edit in edits[at]:
            if edit.after is not None:
                r.write(edit.path, edit.after)
        ran = payload["hook_event_name"].startswith("Post") and payload["tool_name"] == "Bash"
        if ran and not payload["tool_input"].get("run_in_background"):
            start = time.monotonic()
            r.run("bash", "-c", payload["tool_input"]["command"], check=False)
            payload["duration_ms"] = (time.monotonic() - start) * 1000
        assert not fire(r, payload) or payload["hook_event_name"] == "SessionStart"
    quiet(r)
    for path in (source / "transcripts").rglob("*.json*"):
        r.write(str(w.root / path.relative_to(source)), moved(path))
    r.commit("--allow-empty")
    assert not errors(r)
    return r


def written(r, file):
    return {row["text"]: row["origin"]["prompt"] for row in rows(r, file) if row["origin"]}


def origin(r, place):
    return json.loads(r.prov("log", place, "--json"))["lines"][0]["origin"]


@pytest.mark.slow
def test_a_capture_of_two_turns_and_a_commit(w):
    assert written(play(w, "basic"), "app.py") == {
        "def greet(name):": "Add a greet function in app.py",
        '    return f"Hello, {name}!"': "Make the greeting friendlier and commit",
    }


@pytest.mark.slow
def test_a_capture_of_each_file_tool(w):
    r = play(w, "file-tools")
    expected = {"new.py": ["n = 1", "m = 2"], "old.py": ["b = 3", "c = 4"], "crlf.txt": ["TWO", "2.5"], "del.txt": []}
    expected |= {
        "tabs.go": ["\t\treturn 2 & $x\t// one"],
        "nonl.txt": ["B"],
        "made.txt": ["made by Edit"],
        "bom.txt": ["B"],
    }
    assert {file: list(written(r, file)) for file in expected} == expected
    cells = {row["text"]: row["origin"]["tool"] for row in rows(r, "nb.ipynb") if row["origin"]}
    assert set(cells.values()) == {"NotebookEdit"} and "print(x)" in str(cells) and "# Notes" in str(cells)
    assert "nbformat" not in str(cells)


@pytest.mark.slow
def test_a_capture_of_shell_commands(w):
    r = play(
        w, "bash-edit-diff", {"old.py": "a = 1\nb = 2\n", "move.txt": "a line that only moves\n", "README.md": "x"}
    )
    assert list(written(r, "gen.py")) == ["def gen():", "\treturn 1", "last"]
    assert list(written(r, "old.py")) == ["a = 2", "partial"] and not written(r, "moved.txt")
    assert set(written(r, "gen.py").values()) == {"Change files from the shell"}  # also after the notification


@pytest.mark.slow
def test_a_capture_of_subagents_and_a_task_notification(w):
    r = play(w, "subagents")
    assert {file: origin(r, f"{file}.py:1")["prompt"] for file in ("helper", "slow", "after")} == {
        "helper": "Delegate the helper",
        "slow": "Start the slow job in the background",
        "after": "Start the slow job in the background",
    }


@pytest.mark.slow
def test_a_capture_of_a_slash_command_and_a_queued_message(w):
    r = play(w, "slash-and-queued-prompts")
    fix, extra = origin(r, "fix.py:1"), origin(r, "extra.py:1")
    assert fix["prompt"] == "/fix the off-by-one" and fix["context"].startswith("The command says: ")
    assert (extra["prompt"], extra["also"]) == ("Start a long task", ["Also add extra.py"])


@pytest.mark.slow
def test_a_capture_of_resuming_forking_compacting_and_clearing(w):
    r = play(w, "resume-fork-compact-clear")
    assert [origin(r, f"{name}.py:1")["prompt"] for name in "abcde"] == [f"Create {name}.py" for name in "abcde"]


@pytest.mark.slow
def test_a_capture_of_an_older_release(w):
    r = play(w, "v2.1.50")
    assert list(written(r, "app.py")) == ["def greet(name):", '    return "hello " + name', "x"]
    assert list(written(r, "helper.py")) == ["h = 1"]


def test_multi_edit(w):
    r = w.repo()
    agent, before = r.agent(), r.read("app.py")
    agent.ask("both")
    edits = [
        {"old_string": f"def {old}(", "new_string": w.function(new, agent.prompt) + f"def {old}("}
        for old, new in (("load", "first"), ("save", "second"))
    ]

    def act():
        for edit in edits:
            r.write("app.py", r.read("app.py").replace(edit["old_string"], edit["new_string"]))
        return {"originalFileContents": before, "structuredPatch": structured_patch(before, r.read("app.py"))}

    agent._tool("MultiEdit", {"file_path": str(r.path / "app.py"), "edits": edits}, act)
    r.commit()
    r.check_noted()


def test_an_mcp_tool_earns_the_file_that_it_names_and_no_other(w):
    r = w.repo()
    agent = r.agent()
    agent.ask("the server")
    text = w.function("served", agent.prompt)

    def act():
        r.write("served.py", text)
        r.person_adds("meanwhile")
        return {}

    agent._tool("mcp__files__write", {"path": "served.py", "content": text}, act)
    r.commit()
    r.check_noted()


def test_a_background_command_earns_only_text_that_it_holds(w):
    r = w.repo()
    agent = r.agent()
    agent.ask("the job")
    command = agent.heredoc("held", "held.py")
    agent._tool("Bash", {"command": command + "./generate", "run_in_background": True}, lambda: {"stdout": ""})
    r.run("bash", "-c", command)
    r.write("made.py", w.function("made"))
    agent.stop()
    r.person_adds("afterwards")
    r.commit()
    assert said(r, "held", "held.py") == {("agent", agent.prompt)}
    assert said(r, "made", "made.py") == UNKNOWN and said(r, "afterwards") == HUMAN


@pytest.mark.slow
def test_a_hook_gives_up_at_its_deadline_and_leaves_a_gap_and_no_process(w):
    r, slow = w.repo(), w.root / "slow/git"
    r.write(str(slow), f"#!/bin/sh\necho $$ >{w.root}/pid\nexec {shutil.which('sleep')} 600\n")
    slow.chmod(0o755)
    agent = r.agent()
    agent.ask("lost")
    agent.env = w.env | {"PATH": f"{slow.parent}:{w.env['PATH']}"}
    agent.insert("lost")
    with pytest.raises(ProcessLookupError):
        os.kill(int((w.root / "pid").read_text()), 0)
    r.commit()
    assert "took more than 8 s" in errors(r) and said(r, "lost") == UNKNOWN
    assert "a hook recorded nothing" in r.run(str(w.prov), "doctor", check=False).stdout


@pytest.mark.parametrize(
    "payload", [b"", b"\xff\xfe{\0", b"[]", b'{"cwd": 1}', b'{"cwd": "\\ud800"}', b'{"a":' * 100_000], ids=range(6)
)
def test_an_unreadable_payload_prints_nothing_and_leaves_a_gap(w, payload):
    r = w.repo()
    r.write("lost.py", w.function("lost"))
    assert fire(r, payload) == b""
    assert "a hook recorded nothing" in errors(r) and said(r, "lost", "lost.py") == UNKNOWN


def test_a_lost_edit_can_be_replayed_from_its_transcript(w):
    r = w.repo()
    agent = r.agent()
    (r.path / ".claude/settings.local.json").unlink()
    agent.adds("lost")
    r.commit()
    r.prov("backfill", "--yes")
    r.check_noted()


def test_edits_and_reads_never_scan_the_tree(w):
    r, trace = w.repo(), w.root / "trace"
    agent = r.agent()
    agent.ask("quick")
    agent.env = w.env | {"GIT_TRACE": str(trace)}
    agent.insert("quick")
    agent.bash("grep -n quick app.py | head -3")
    assert "check-ignore" in trace.read_text() and " status" not in trace.read_text()


def test_an_ignored_file_is_never_stored(w):
    r = w.repo()
    r.write(".gitignore", "ignored*\n")
    agent = r.agent().adds("seen").adds("unseen", file="ignored.py")
    agent.ask("more")
    agent.bash("cp ignored.py ignored2.py")
    r.commit()
    r.check()
    assert sql(r, "SELECT DISTINCT path FROM changes") == [(b"app.py",)]
    assert sql(r, "SELECT 1 FROM doubts WHERE added NOTNULL AND instr(path, 'ignored')") == []
    assert not errors(r)


READS = r"""ls -la
cat a.py | grep -n "x > y" | head -20
cd src && rg 'a|b' 2>/dev/null || true
git status --short; git -C ../other log --oneline -5 2>&1
git diff HEAD~1 -- 'a b.py'
git config --get user.name
sed -n '1,40p' a.py
find . -name '*.py' | sort -u | uniq -c | wc -l
LC_ALL=C grep -r '$(rm x)' . >/dev/null
if [ -f a ]; then cat a; else echo none >&2; fi
ls # don't > write
echo "a # b" a#b ""
prov log a.py:1"""
WRITES = r"""echo a > f
echo a>>f
cat a &>f
cat a 1<>f
cat a >|f
echo a >&2.log
echo a >/dev/null.txt
ls; rm f
ls & rm f
ls|tee f
(ls) && { touch f; }
echo `touch f`
echo "$(touch f)"
cat <(touch f)
ls # it's⏎touch f # it's
echo $'\'' ; touch f ; echo $'\''
echo "a"#b; touch f
cat <<E⏎$(touch f)⏎E
ls() { touch f; }; ls
for f in a; do touch $f; done
time touch f
./ls
sed -i s/a/b/ f
sed -n 1p -i.bak f
sed -n 1p --in-place f
sed -n 1p -e 'w g' f
sed -n '1w g' f
sort -o f f
sort -uof
uniq a b
uniq - b
find . -delete
find . -'exec' rm {} +
find . -{delete,print}
find . -fprintf f %p
rg --pre ./script x
less -o f
file -C -m magic
git checkout .
git stash
git -C "a log" checkout .
git -C "" checkout log
git --work-tree status checkout .
git diff --output=f
git grep -O./script x
git -c diff.external=./script diff
git config -f .gitmodules a.b c
git config --file=.gitmodules a.b c
GIT_EXTERNAL_DIFF=./script git diff
export PATH=.; ls
PATH=.; ls
prov install
echo 'unclosed; touch f"""


@pytest.mark.parametrize("text", READS.split("\n"))
def test_a_command_that_only_reads_needs_no_scan(text):
    assert Command(text).read_only()


@pytest.mark.parametrize("text", [*WRITES.replace("⏎", "\0").split("\n"), pytest.param("ls" + " " * 60_000, id="long")])
def test_a_command_that_can_write_is_never_taken_for_read_only(text):
    assert not Command(text.replace("\0", "\n")).read_only()


@pytest.mark.parametrize(
    ("text", "named"),
    [("sed -i s/a/b/ src/a.py", True), ("cd src; rm 'a.py'", True), ("rm lib/a.py", False), ("rm aa.py a.pyc", False)],
)
def test_naming_a_file(text, named):
    assert Command(text).names("/project/src/a.py") == named


@pytest.mark.parametrize(
    ("text", "writes"),
    [
        ("git add -A && git commit -m 'git merge'", False),
        ("git checkout -b topic", False),
        ("cat >f <<E\ngit pull\nE", False),
        ("git checkout -b topic origin/topic", True),
        ("make && /usr/bin/git -C . stash pop", True),
        ("git show HEAD~:a.py > a.py", True),
        ("ls # it's\ngit pull", True),
    ],
)
def test_whether_git_may_bring_text_in(text, writes):
    assert Command(text).lets_git_write() == writes
