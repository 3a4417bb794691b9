"""What the work cost: each turn's tokens count once, and are the same wherever they are shown."""

import json
import shutil
import subprocess

import pytest
import release
from claude import MODEL, USAGE
from faults import errors, quiet
from staged import sql
from test_review import ask
from test_sync import SHARE, publish
from world import World

from prov.query.usage import rounded

pytestmark = pytest.mark.slow

TURN = 2  # the responses of `adds`: its call, and its reply


def responses(count):
    """The tokens of so many of the stand-in's responses."""
    return {"input": 100 * count, "cached": 1000 * count, "output": 20 * count}


def exported(repo, *args):
    """The sum of the export's column."""
    rows = [json.loads(line) for line in repo.prov("export", *args).splitlines()]
    return {kind: sum(row["tokens"][kind] for row in rows if row["tokens"]) for kind in responses(0)}


def said(repo, *args):
    return " ".join(repo.prov(*args).split())


def on_topic(repo):
    repo.git("checkout", "-qb", "topic")
    return repo


def assert_branch_cost(repo, count, revisions="main..HEAD"):
    assert ask(repo, "stats", revisions)["tokens"] == responses(count)
    assert ask(repo, "pr", revisions)["tokens"] == responses(count)
    assert exported(repo, revisions) == responses(count)


def talks(agent, prompt):
    """A turn of one response, which changes nothing."""
    agent.say(prompt)
    agent.stop()


def exits(agent, count, dollars):
    """Claude Code's row for all that the conversation has used so far."""
    kinds = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
    sums = {kind: count * each for kind, each in zip(kinds, USAGE.values(), strict=True)} | {"costUSD": dollars}
    row = {"type": "cost-state", "sessionId": agent.id, "startTime": 1, "modelUsage": {MODEL: sums}}
    with agent.transcript.open("a") as file:
        file.write(json.dumps(row, separators=(",", ":")) + "\n")
    agent._fire("SessionEnd", reason="other")


def test_every_command_gives_the_same_tokens_and_no_money(w):
    repo = on_topic(w.repo())
    agent = repo.agent()
    talks(agent, "What does this program lack?")
    agent.adds("retry").adds("parse", file="parse.py")
    repo.commit()
    assert_branch_cost(repo, 2 * TURN)
    shown = ask(repo.refs_only(), "show")
    assert [each["tokens"] for each in shown["prompts"]] == [responses(TURN)] * 2
    assert shown["usage"]["models"] == [{"model": MODEL, "tokens": responses(2 * TURN), "cost": None}]
    assert shown["usage"]["lead_up"]["tokens"] == responses(1)
    assert ask(repo, "show", agent.id)["tokens"] == responses(1 + 2 * TURN)
    for command in ("show", "stats", "pr"):
        text = said(repo, command)
        assert "400 input, 4.0k cached, 80 output" in text and "$" not in text
    assert "200 input, 2.0k cached, 40 output" in said(repo, "show", shown["prompts"][0]["turn"])
    [trace] = map(json.loads, repo.prov("export", "main..", "--format", "agent-trace").splitlines())
    assert [turn["tokens"] for turn in trace["metadata"]["prov"]["turns"].values()] == [responses(TURN)] * 2


def test_a_turn_behind_several_commits_counts_once_however_they_are_rewritten(w):
    repo = on_topic(w.repo())
    agent = repo.agent()
    agent.ask("two things")
    agent.insert("retry")
    first = repo.commit()
    agent.insert("parse", file="parse.py")
    repo.commit()
    agent.stop()  # its reply comes after both
    assert_branch_cost(repo, 3)
    assert ask(repo.refs_only(), "show", first)["tokens"] == responses(3)

    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    repo.git("checkout", "-q", "main")
    repo.person_adds("by_hand", file="other.py")
    repo.commit()
    repo.git("rebase", "-q", "main", "topic")
    assert_branch_cost(repo, 3)

    repo.git("revert", "--no-edit", "HEAD")
    repo.git("cherry-pick", "HEAD~")
    assert_branch_cost(repo, 3)

    host = {"GIT_COMMITTER_EMAIL": "noreply@github.com"}
    squash = repo.git("commit-tree", "topic^{tree}", "-p", "main", "-m", "Topic (#4)", **host)
    assert_branch_cost(repo, 3, f"main..{squash}")
    repo.git("merge", "-q", "--no-edit", squash)
    assert ask(repo, "stats")["tokens"] == exported(repo) == responses(3)


def test_counts_are_rounded_for_reading():
    expected = {999: "999", 1250: "1.2k", 9970: "10k", 341_000: "341k", 999_700: "1.0M", 1_018_518_930: "1.0B"}
    assert {number: rounded(number) for number in expected} == expected


def test_moving_a_turns_lines_costs_nothing(w):
    repo = w.repo()
    repo.agent().adds("retry")
    repo.commit()
    repo.write("moved.py", repo.source("retry"))
    repo.write("app.py", repo.read("app.py").replace(repo.source("retry"), ""))
    repo.commit()
    assert ask(repo, "show")["tokens"] is ask(repo, "stats", "HEAD~..")["tokens"] is None
    assert exported(repo, "HEAD~..") == responses(0)
    assert "Tokens" not in repo.prov("show")


def test_a_turn_that_only_deletes_has_its_cost(w):
    repo = on_topic(w.repo())
    agent = repo.agent()
    agent.ask("dead code")
    agent.edit(repo.path / "app.py", repo.source("price"), "")
    agent.stop()
    repo.commit()
    assert [ask(repo, command)["tokens"] for command in ("show", "stats", "pr")] == [responses(TURN)] * 3


def test_a_subagents_tokens_are_its_turns_and_their_lack_is_said(w):
    repo = w.repo()
    agent = repo.agent()
    agent.ask("retry")
    worker = agent.spawn("Look around")
    agent.insert("retry")
    agent.stop()
    repo.commit()
    shown = ask(repo, "show")
    assert (shown["tokens"], shown["usage"]["partial"]) == (responses(3), True)
    assert "(partial)" in said(repo, "show")
    with agent.as_subagent(worker):
        agent.think("Nothing else calls it.")
    agent.say(f"<task-notification><task-id>{worker}</task-id></task-notification>", human=False)
    agent.stop()
    shown = ask(repo, "show")
    assert (shown["tokens"], shown["usage"]["partial"]) == (responses(5), False)


def test_backfill_counts_a_forks_copy_and_a_repeated_row_once(w):
    repo = w.repo(install=False)
    agent = repo.agent().adds("retry")
    rows = agent.transcript.read_text().splitlines(keepends=True)
    agent.transcript.write_text("".join([*rows, rows[-1]]))
    fork = repo.agent()
    fork.transcript.write_text("".join(rows).replace(agent.id, fork.id))
    fork.adds("parse", file="parse.py")
    repo.commit()
    repo.prov("backfill", "--yes")
    assert ask(repo, "stats")["tokens"] == responses(2 * TURN)


def test_prices_are_the_users_and_the_last_match_wins(w):
    repo = w.repo()
    repo.agent().adds("retry")
    repo.commit()
    repo.git("config", "--add", "prov.price", "gpt-* 1 1 1")
    assert ask(repo, "stats")["cost"] is None
    repo.git("config", "--add", "prov.price", "* 1 1 1")
    repo.git("config", "--add", "prov.price", "claude-opus-* 5000 500 25000.0")
    assert ask(repo, "stats")["cost"] == ask(repo, "show")["cost"] == 3
    assert "$3.00" in said(repo, "show")
    assert ask(repo.refs_only(), "show")["cost"] is None

    repo.git("config", "--add", "prov.price", "claude-* $5 25")
    done = repo.run("prov", "stats", check=False)
    assert done.returncode == 1 and "prov.price is 'claude-* $5 25'" in done.stderr
    repo.check()


def test_talk_with_a_model_that_has_no_price_costs_at_least_the_rest(w, monkeypatch):
    repo = w.repo()
    repo.git("config", "prov.price", f"{MODEL} 5000 500 25000")
    agent = repo.agent()
    with monkeypatch.context() as patch:
        patch.setattr("claude.MODEL", "unpriced")
        talks(agent, "What does this program lack?")
    talks(agent, "What else?")
    agent.adds("retry")
    repo.commit()
    assert "· $3.00 and 200 input, 2.0k cached, 40 output · at least $1.50 in the talk before" in said(repo, "show")


def test_claude_codes_own_cost_is_divided_among_its_turns_and_beats_prices(w):
    repo = w.repo()
    agent = repo.agent().adds("retry").adds("parse", file="parse.py")
    repo.commit()
    exits(agent, 2 * TURN, 1.0)
    agent.adds("audit", file="audit.py")
    repo.commit()
    found = ask(repo, "stats")
    assert (found["cost"], found["usage"]["cost_partial"]) == (1.0, True)
    assert "at least $1.00" in said(repo, "stats")

    exits(agent, 3 * TURN, 4.0)
    repo.git("config", "prov.price", "* 1 1 1")
    assert [each["cost"] for each in ask(repo, "show", "HEAD~")["prompts"]] == [0.5, 0.5]
    assert ask(repo, "stats")["cost"] == ask(repo.refs_only(), "stats")["cost"] == 4.0


def test_any_agent_can_report_tokens_by_model_and_its_cost(w):
    repo = w.repo()

    def report(event, **fields):
        payload = json.dumps({"agent": "mine", "session": "s", "model": "large", "event": event} | fields)
        subprocess.run([w.prov, "hook", "generic"], input=payload, text=True, cwd=repo.path, env=w.env, check=True)

    report("prompt", text="Cap the retries")
    repo.write("limit.py", "MAX_RETRIES = 3\n")
    report("end", files=[{"path": "limit.py", "before": ""}])
    report("usage", tokens=responses(1), cost=0.25)
    report("usage", tokens=responses(1), cost=0.25)
    report("stop", model="small", tokens=responses(1))
    repo.commit()
    assert ask(repo, "show")["usage"]["models"] == [
        {"model": "large", "tokens": responses(2), "cost": 0.5},
        {"model": "small", "tokens": responses(1), "cost": None},
    ]
    assert "at least $0.50" in said(repo, "show")


@pytest.mark.parametrize("when", ["at once", "after the push"])
def test_a_private_turns_tokens_stay_here(w, when):
    repo = on_topic(w.team(*SHARE, "--share-conversations"))
    agent = repo.agent()
    mark = "# prov:private" if when == "at once" else ""
    agent.say(f"Bill the customer that complained {mark}")
    agent.insert("billing", file="billing.py")
    agent.stop()
    hidden = repo.commit()
    agent.adds("retry")
    repo.commit()
    repo.git("push", "-qu", "origin", "topic")
    publish(repo)
    mate = w.clone("mate")
    mate.git("checkout", "-q", "topic")
    mate.prov("fetch")
    if not mark:
        assert ask(mate, "stats")["tokens"] == responses(2 * TURN)
        repo.prov("mark-private", hidden)
        repo.prov("push")
        mate.prov("fetch")

    assert ask(repo, "stats")["tokens"] == responses(2 * TURN)
    assert ask(repo, "pr", "main..")["tokens"] == exported(repo) == responses(TURN)
    for command in (["stats"], ["show", agent.id]):
        to_an_agent = json.loads(repo.run("prov", *command, "--json", CLAUDECODE="1").stdout)
        for found in (to_an_agent, ask(mate, *command)):
            assert (found["tokens"], found["usage"]["turns"]) == (responses(TURN), 1)


def test_private_talk_is_in_no_shared_lead_up(w):
    repo = on_topic(w.repo())
    agent = repo.agent()
    talks(agent, "Help me word my resignation # prov:private")
    agent.adds("retry")
    repo.commit()
    assert ask(repo, "show")["usage"]["lead_up"]["tokens"] == responses(1)
    for found in (ask(repo, "pr"), ask(repo.refs_only(), "show")):
        assert (found["tokens"], found["usage"]["lead_up"]) == (responses(TURN), None)


def test_after_an_upgrade_new_turns_are_counted_and_backfill_counts_the_old(tmp_path):
    (tmp_path / "world").mkdir()
    repo = World(tmp_path.resolve() / "world", release.unpack(tmp_path / "program")).repo()
    agent = repo.agent().adds("retry")
    repo.commit()
    quiet(repo)
    assert sql(repo, "PRAGMA user_version") == [(1,)]
    release.upgrade(repo.world.prov)
    agent.adds("parse", file="parse.py")
    repo.commit()
    assert ask(repo, "stats")["tokens"] == responses(TURN)
    assert "partial: 1 of 2 turns" in said(repo, "stats")

    repo.prov("backfill", "--yes")
    found = ask(repo, "stats")
    assert (found["tokens"], found["usage"]["partial"]) == (responses(2 * TURN), False)
    shutil.rmtree(repo.path / ".git/prov")
    assert ask(repo, "stats")["tokens"] == responses(2 * TURN)
    repo.check()
    assert not errors(repo)
