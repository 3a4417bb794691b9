"""`prov show`, `pr`, `annotate`, `stats` and `export`: each agrees with `prov blame` and with git."""

import json
import re
import subprocess
import uuid
from collections import Counter

import pytest


def ask(repo, *args):
    return json.loads(repo.prov(*args, "--json"))


def by_prompt(entries):
    return {
        (file["path"], number): entry["prompt"]
        for entry in entries
        for file in entry["files"]
        for first, last in file["ranges"]
        for number in range(first, last + 1)
    }


def blamed(repo, *files, rev="HEAD"):
    return {
        (file, row["line"]): row["origin"]["prompt"]
        for file in files
        for row in ask(repo, "blame", file, "--rev", rev)["lines"]
        if row["origin"]
    }


def git_added(repo, *args):
    return sum(int(row.split()[0]) for row in repo.git(*args, "--numstat").split("\n") if row[:1].isdigit())


def annotate(repo, diff, *flags, cwd="."):
    argv, data = [repo.world.prov, "annotate", *flags], diff.encode()
    return subprocess.run(argv, input=data, cwd=repo.path / cwd, env=repo.world.env, capture_output=True)


def hunks(repo, diff, cwd="."):
    done = annotate(repo, diff, "--json", cwd=cwd)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)["hunks"]


def annotated(repo, diff, cwd="."):
    return by_prompt(entry for hunk in hunks(repo, diff, cwd) for entry in hunk["prompts"])


@pytest.fixture
def branch(w):
    """Three commits on `topic`. One prompt's lines are all deleted again, and a person edits another's."""
    repo = w.repo()
    repo.git("checkout", "-qb", "topic")
    agent = repo.agent()
    repo.kept = agent.adds("retry").prompt
    repo.dropped = agent.adds("draft", file="old.py").prompt
    repo.commit()
    repo.other = agent.adds("parse", file="lib/pä rse.py").prompt
    repo.person_adds("mine")
    repo.write("uv.lock", "a\nb\nc\n")
    repo.commit()
    repo.git("rm", "-q", "old.py")
    repo.person_changes("retry")
    repo.commit()
    return repo


@pytest.mark.slow
def test_show_gives_each_prompt_its_lines(branch):
    first = ask(branch, "show", "HEAD~2")
    assert by_prompt(first["prompts"]) == blamed(branch, "app.py", "old.py", rev="HEAD~2")
    assert first["totals"]["total"] == git_added(branch, "show", "--format=", "HEAD~2")
    [edited] = ask(branch, "show")["prompts"]
    assert (edited["prompt"], edited["lines"], edited["edited"], edited["earlier"]) == (branch.kept, 1, 1, True)
    assert branch.other in " ".join(branch.prov("show", "HEAD~").split())
    assert "No recorded prompt" in branch.prov("show", "main")
    for args, said in ((["show", "nowhere"], "no commit named"), (["show", "-i"], "needs a terminal")):
        done = branch.run("prov", *args, check=False)
        assert done.returncode == 1 and said in done.stderr


@pytest.mark.slow
def test_pr_keeps_what_survives_and_folds_the_rest(branch):
    branch.git("checkout", "-q", "main")
    branch.agent().adds("elsewhere", file="main.py")
    branch.commit()
    branch.git("checkout", "-q", "topic")
    branch.git("merge", "-q", "main")
    found = ask(branch, "pr", "main..topic")
    assert found == ask(branch, "pr-timeline", "--base", "main", "--head", "topic") == ask(branch, "pr")
    assert [entry["prompt"] for entry in found["prompts"]] == [branch.kept, branch.other]
    assert by_prompt(found["prompts"]) == blamed(branch, "app.py", "lib/pä rse.py")
    assert [(entry["prompt"], entry["written"]) for entry in found["superseded"]] == [(branch.dropped, 9)]
    assert found["totals"] == {"agent": 17, "edited": 1, "human": 9, "unknown": 0, "total": 27}
    assert found["generated"] == ["uv.lock"] and git_added(branch, "diff", "main...topic") == 30
    shown, folded = branch.prov("pr", "main...topic").split("<details>")
    assert branch.kept in shown and branch.dropped not in shown and "63% agent" in shown
    assert branch.dropped in folded and "9 lines, all superseded" in folded


@pytest.mark.slow
def test_a_hosts_squash_reads_the_same_everywhere(branch):
    branch.git("checkout", "-q", "main")
    host = {"GIT_COMMITTER_EMAIL": "noreply@github.com"}
    squash = branch.git("commit-tree", "topic^{tree}", "-p", "main", "-m", "Topic (#4)", **host)
    branch.git("merge", "-q", "--ff-only", squash)
    truth = blamed(branch, "app.py", "lib/pä rse.py")
    assert set(truth.values()) == {branch.kept, branch.other}
    shown = ask(branch, "show")
    assert by_prompt(shown["prompts"]) == by_prompt(ask(branch, "pr", "HEAD~..")["prompts"]) == truth
    assert shown["pull_request"]["number"] == 4 and shown["prompts"][0]["evidence"] == "recovered"
    assert annotated(branch, branch.git("show") + "\n") == truth


@pytest.mark.slow
def test_what_is_shared_leaves_private_turns_out(w):
    repo = w.repo()
    agent = repo.agent()
    agent.say("# prov:private\nHide the walrus merger")
    agent.insert("hidden", prompt="x")
    agent.stop("The walrus is hidden. Shall I go on?")
    agent.say("yes")
    agent.think("As with the walrus")
    agent.insert("after", prompt="yes")
    agent.stop()
    repo.commit()
    assert "walrus" in repo.prov("show")
    found = ask(repo, "pr", "HEAD~..")
    assert [entry["prompt"] for entry in found["prompts"]] == ["yes"] and not found["superseded"]
    assert (found["totals"]["agent"], found["totals"]["unknown"]) == (9, 9)
    repo.prov("pr", "HEAD~..", "--html", str(w.root / "site"))
    site = "".join(file.read_text(errors="replace") for file in (w.root / "site").rglob("*") if file.is_file())
    made = [
        json.dumps(found),
        repo.prov("pr", "HEAD~.."),
        repo.prov("export"),
        repo.prov("export", "--format=agent-trace"),
    ]
    assert all("yes" in text and "walrus" not in text for text in (*made, site))


@pytest.mark.slow
def test_a_timeline_follows_a_turn_that_is_made_private_later(branch):
    assert len(ask(branch, "pr")["superseded"]) == 1
    branch.prov("mark-private", "HEAD~2")
    found = ask(branch, "pr")
    assert [entry["prompt"] for entry in found["prompts"] + found["superseded"]] == [branch.other]


def test_a_pattern_added_later_binds_what_is_shared(branch):
    branch.write(".provignore", "care of \\w+\n")
    for text in (branch.prov("pr"), branch.prov("export")):
        assert "REDACTED" in text and "care of" not in text


@pytest.mark.slow
def test_stats_reconcile_with_git(branch):
    found = ask(branch, "stats", "main..topic")
    assert found["totals"]["total"] + found["generated"]["lines"] == git_added(branch, "diff", "main...topic")
    assert found["survival"] == {"written": 27, "surviving": 18, "rate": 0.6667}
    assert [(row["name"], row["agent"], row["edited"]) for row in found["agents"]] == [("claude-code", 17, 1)]
    assert {row["name"]: row["total"] for row in found["folders"]} == {".": 18, "lib": 9}
    assert sum(row["total"] for row in found["periods"]) == 27 and found["models"][0]["total"] == 18
    statuses = Counter(row["status"] for f in ("app.py", "lib/pä rse.py") for row in ask(branch, "blame", f)["lines"])
    assert ask(branch, "stats")["totals"] == {**statuses, "total": statuses.total()}
    branch.write(".gitattributes", "lib/** linguist-generated\nuv.lock -linguist-generated\n")
    found = ask(branch, "stats", "main..")
    assert found["generated"] == {"files": 1, "lines": 9} and found["survival"]["written"] == 18
    assert "9 of the 18 lines by agents survive (50%)" in branch.prov("stats", "main..")
    assert ask(branch, "stats", "HEAD..HEAD")["survival"]["rate"] is None and branch.prov("stats", "HEAD..HEAD")


def test_moving_an_agents_lines_does_not_write_them_twice(w):
    repo = w.repo()
    repo.agent().adds("retry")
    repo.commit()
    repo.write("moved.py", repo.source("retry"))
    repo.write("app.py", repo.read("app.py").replace(repo.source("retry"), ""))
    repo.commit()
    assert ask(repo, "stats")["survival"] == {"written": 9, "surviving": 9, "rate": 1}
    last = ask(repo, "stats", "HEAD~..")
    assert (last["agents"][0]["agent"], last["survival"]["written"]) == (9, 0)
    assert [entry["earlier"] for entry in ask(repo, "pr", "HEAD~..")["prompts"]] == [True]
    assert "1 prompt from before this change" in repo.prov("pr", "HEAD~..")


def test_export_covers_each_added_line_once(branch):
    rows = [json.loads(line) for line in branch.prov("export", "main..").splitlines()]
    assert len({tuple(row) for row in rows}) == 1
    assert sum(row["lines"] for row in rows) == git_added(branch, "log", "--format=", "main..")
    assert {row["path"] for row in rows if row["generated"]} == {"uv.lock"}
    assert {row["prompt"] for row in rows} == {branch.kept, branch.dropped, branch.other, None}
    records = [json.loads(line) for line in branch.prov("export", "main..", "--format", "agent-trace").splitlines()]
    assert [record["vcs"]["revision"] for record in records] == branch.git("rev-list", "--reverse", "main..").split()
    assert len({uuid.UUID(record["id"]) for record in records}) == 3
    kinds = Counter()
    for each in (each for record in records for file in record["files"] for each in file["conversations"]):
        kinds[each["contributor"]["type"]] += sum(r["end_line"] - r["start_line"] + 1 for r in each["ranges"])
        assert each["contributor"].get("model_id", "anthropic/").startswith("anthropic/")
    assert kinds == {"ai": 27, "mixed": 1, "human": 12}


@pytest.mark.slow
def test_annotate_finds_the_new_side_wherever_it_is(branch):
    truth = blamed(branch, "app.py", "lib/pä rse.py")
    first = blamed(branch, "app.py", "old.py", rev="HEAD~2")
    diff = branch.git("diff", "main", "topic") + "\n"
    branch.git("checkout", "-q", "main")
    branch.person_adds("shifted")
    forms = [diff, "\ufeff" + diff.replace("\n", "\r\n"), re.sub(r"(?m)^index .*\n", "", diff)]
    for flags in ("--color=always", "--no-prefix", "-U0"):
        forms.append(branch.git("diff", flags, "main", "topic") + "\n")
    for form in forms:
        assert annotated(branch, form) == truth
    assert annotated(branch, branch.git("show", "topic~2") + "\n") == first
    series = hunks(branch, branch.git("format-patch", "--stdout", "main..topic") + "\n")
    assert {hunk["commit"] for hunk in series} - {None} == set(branch.git("rev-list", "main..topic").split())
    assert branch.other in " ".join(annotate(branch, diff).stdout.decode().split())


@pytest.mark.slow
def test_annotate_uncommitted_staged_and_foreign_changes(w):
    repo = w.repo()
    prompt = repo.agent().adds("retry").prompt
    unstaged = annotated(repo, repo.git("diff") + "\n")
    assert list(unstaged.values()) == [prompt] * 9
    repo.git("add", "app.py")
    repo.person_adds("above")
    staged = repo.git("diff", "--cached") + "\n"
    assert annotated(repo, staged) == unstaged
    [foreign] = hunks(repo, staged.replace("def retry", "def other"))
    assert (foreign["found"], foreign["prompts"], foreign["totals"]["unknown"]) == (False, [], 9)
    assert hunks(repo, "") == []
    for bad, said in (("hello\n", b"not a unified diff"), (staged[:-200], b"damaged")):
        done = annotate(repo, bad)
        assert done.returncode == 1 and said in done.stderr and done.stderr.count(b"\n") == 1


def test_no_screen_sends_a_prompts_escapes(w):
    repo = w.repo()
    agent = repo.agent()
    agent.say("Paint it \x1b]0;owned\x07 \x1b[2J \x9b31m red, and leave everything else as it is")
    agent.insert("paint", prompt="x")
    agent.stop()
    repo.commit()
    for text in (
        repo.prov("show"),
        repo.prov("pr", "HEAD~.."),
        annotate(repo, repo.git("show") + "\n").stdout.decode(),
    ):
        assert "Paint it" in text and not re.search("[\x1b\x07\x9b]", text)
