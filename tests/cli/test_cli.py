"""The commands as people type them."""

import json
import subprocess
import sys

import pytest
from scenarios import committed
from test_attribution import number
from world import Repo


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["log", "missing.py:1"], 1, "no file missing.py"),
        (["log", "app.py:999"], 1, "has 27 lines"),
        (["log", "app.py:0"], 1, "not a range"),
        (["log", "app.py:9-3"], 1, "not a range"),
        (["log", "app.py:1", "--rev", "nope"], 1, "no commit named"),
        (["log", "app.py:1", "--rev", "--output=x"], 1, "no commit named"),
        (["log", "."], 1, "is a folder"),
        (["log", "app.py::lode"], 1, "load (1-7)"),
        (["log", "app.py", "--history"], 1, "one line"),
        (["blame", "app.py", "-L", "x"], 1, "not a range"),
        (["blame", "app.py", "-L", "3,+0"], 1, "not a range"),
        (["blame", "../format.py"], 1, "outside the repository"),
        (["search", "?!"], 1, "words to search for"),
        (["search", "x", "--since", "whenever"], 1, "not a date"),
        (["log"], 2, "Missing argument"),
        (["lgo"], 2, "No such command"),
    ],
)
def test_bad_input_gets_one_line(w, args, status, cause):
    done = w.repo(install=False).run(str(w.prov), *args, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert cause in done.stderr


@pytest.mark.parametrize("args", [["log", "format.py:1"], ["status"], ["search", "x"], ["gc"]])
def test_outside_a_repository(w, args):
    done = Repo(w, w.root).run(str(w.prov), *args, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "not inside a git" in done.stderr


@pytest.mark.parametrize(("args", "status"), [(["install"], 1), (["hook", "claude"], 0)])
def test_windows_is_refused_in_one_line_and_no_hook_fails(w, args, status):
    as_windows = "import sys; from prov.__main__ import main; sys.platform = 'win32'; main()"
    done = w.repo(install=False).run(sys.executable, "-c", as_windows, *args, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1) and "WSL" in done.stderr


@pytest.mark.slow
def test_repository_with_no_commit_yet(w):
    r = Repo(w, w.root / "new")
    Repo(w, w.root).git("init", "-q", "new")
    r.install()
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry"))
    a.adds("backoff", file="new.py")
    r.check()
    r.commit()
    r.check_noted()


def test_paths_are_relative_to_the_current_folder_and_git_finds_the_command(w):
    r = w.repo()
    a = r.agent().adds("retry", file="net/retry.py")
    r.commit()
    below = Repo(w, r.path / "net")
    assert a.prompt[:40] in below.git("prov", "log", "retry.py:2")
    assert json.loads(below.prov("log", "../app.py:1", "--json"))["path"] == "app.py"


def test_rev_reads_a_file_that_is_gone(w):
    r = w.repo()
    a = r.agent().adds("retry", file="retry.py")
    r.commit()
    r.git("rm", "-q", "retry.py")
    r.commit()
    assert a.prompt[:40] in r.prov("log", "retry.py:2-3", "--rev", "HEAD~")


def test_file_overview_symbols_and_ranges(w):
    r = committed(w)
    first = number(r, "def retry")
    assert f"{first}-{first + 8}" in r.prov("log", "app.py")
    rows = json.loads(r.prov("log", "app.py::retry", "--json"))["lines"]
    assert [(row["line"], row["status"], row["symbol"]) for row in rows] == [
        (n, "agent", "retry") for n in range(first, first + 7)
    ]
    rows = json.loads(r.prov("blame", "app.py", "-L", "2,+2", "-L", "35,99", "--json"))["lines"]
    assert [row["line"] for row in rows] == [2, 3, 35, 36]


def test_a_prompt_with_no_context_gets_no_label_for_one(w):
    repo = w.repo()
    repo.agent().adds("retry", file="retry.py")
    repo.commit()
    screen = repo.prov("log", "retry.py:1", "--full")
    assert "Prompt" in screen and "Context" not in screen


def test_blame_reads_a_range_as_git_does(w):
    r = w.repo(install=False)
    for span in ("3", "2,", ",4", "9,3", "5,-2", "2,-9"):
        expected = [int(row.split(")")[0].split()[-1]) for row in r.git("blame", "-sL", span, "app.py").split("\n")]
        assert [row["line"] for row in json.loads(r.prov("blame", "app.py", "-L", span, "--json"))["lines"]] == expected


def test_ambiguous_symbol_lists_the_candidates(w):
    r = w.repo()
    r.write("two.py", "class A:\n    def run(self): ...\nclass B:\n    def run(self): ...\n")
    assert "A.run (2-2), B.run (4-4)" in r.run(str(w.prov), "log", "two.py::run", check=False).stderr
    assert json.loads(r.prov("log", "two.py::B.run", "--json"))["lines"][0]["line"] == 4


def test_screens_fit_80_columns_and_send_no_escapes(w):
    r = w.repo()
    a = r.agent()
    a.say("Retry \x1b[2J\x1b]0;title\x07 payments " + "and keep going " * 200)
    a.insert("retry", file="retry.py")
    r.commit()
    for args in (["log", "retry.py:1-9"], ["log", "retry.py"], ["search", "payments"], ["status"]):
        screen = r.prov(*args)
        assert "\x1b" not in screen and "\x07" not in screen and max(map(len, screen.split("\n"))) <= 80
    [row] = json.loads(r.prov("blame", "retry.py", "-L1,1", "--json"))["lines"]
    assert len(row["origin"]["prompt"]) == 200 and "reasoning" not in row["origin"]


def test_terminal_gets_colour_and_the_pager_unless_told_otherwise(w):
    r = committed(w)

    def on_terminal(**env):
        spawn = "import pty, sys; pty.spawn(sys.argv[1:])"
        return r.run("python3", "-c", spawn, str(w.prov), "blame", "app.py", GIT_PAGER="sed s/^/paged:/", **env).stdout

    assert "paged:\x1b[" in on_terminal()
    assert "\x1b" not in on_terminal(NO_COLOR="1")


def test_closed_pipe_is_quiet(w):
    r = w.repo()
    r.write("long.txt", "line\n" * 20_000)
    done = subprocess.run("prov blame long.txt | head -1", shell=True, cwd=r.path, env=w.env, capture_output=True)
    assert (done.stderr, done.stdout.count(b"\n")) == (b"", 1)


@pytest.mark.slow
def test_search_ranks_filters_and_names_live_commits(w):
    r = w.repo()
    a = r.agent()
    for name, prompt, thought in [
        ("one", "Tidy the helpers in the network folder today", "Throttling is out of scope."),
        ("two", "Throttle the outgoing requests of the billing client", ""),
    ]:
        a.say(prompt)
        a.think(thought)
        a.insert(name, file=f"{name}/m.py")
    r.commit()
    r.prov("settle")
    head = r.commit("--amend", "-m", "Reworded")

    def files(*args):
        return [hit["files"][0] for hit in json.loads(r.prov("search", "throttled", "--json", *args))["hits"]]

    assert files() == files("--agent", "claude", "--since", "yesterday") == ["two/m.py", "one/m.py"]
    assert (files("--path", "one"), files("--limit", "1")) == (["one/m.py"], ["two/m.py"])
    assert files("--agent", "codex") == files("--since", "2099-01-01") == []
    assert json.loads(r.prov("search", "billing", "--json"))["hits"][0]["commits"] == [head]
