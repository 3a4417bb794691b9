"""`prov show TURN`, `prov show SESSION`, and the conversations that `prov sessions` lists."""

import json
import random

import pytest
from world import Repo

from prov.git.repo import Repo as GitRepo
from prov.store import db as staging

pytestmark = pytest.mark.slow

REASON = "The gateway bans any key that calls retry_payment more than three times a minute."
RETRY = "def retry_payment(order):\n    for attempt in range(3):\n        gateway.charge(order, attempt=attempt)\n"
SECRET = "Quillfeather"


def show(repo, *args, **env):
    return json.loads(repo.run(str(repo.world.prov), "show", *args, "--json", **env).stdout)


def refusal(repo, *args, **env):
    done = repo.run(str(repo.world.prov), "show", *args, check=False, **env)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done
    return done.stderr


def origin(repo, place):
    return json.loads(repo.prov("log", place, "--json"))["lines"][0]["origin"]


def sessions(repo, *args, **env):
    return json.loads(repo.run(str(repo.world.prov), "sessions", *args, "--json", **env).stdout)["sessions"]


def alive(answer):
    return {file["path"]: file["ranges"] for file in answer["alive"]}


def discussed(repo):
    """A turn that only gives a reason, and one that writes three lines."""
    agent = repo.agent()
    agent.say(f"Before you start: {REASON}")
    agent.stop("Understood.")
    agent.say("Add retry_payment for failed charges")
    agent.write(repo.path / "pay.py", RETRY)
    agent.stop("I added it, with three attempts.")
    return agent


def test_a_turn_is_followed_from_the_id_that_log_prints(w):
    r = w.repo()
    agent = discussed(r)
    commit = r.commit()
    name = r.prov("log", "pay.py:1").partition("prov show ")[2].split()[0]
    assert f"prov show {name}" in r.prov("show")
    answer = show(r, name)
    assert (answer["kind"], answer["session"], answer["partial"]) == ("turn", agent.id, False)
    assert (answer["prompt"], answer["reply"]) == (
        "Add retry_payment for failed charges",
        "I added it, with three attempts.",
    )
    assert [(each["id"], each["reach"]) for each in answer["commits"]] == [(commit, "head")]
    assert answer["files"] == [{"path": "pay.py", "written": 3, "deleted": 0}]
    assert alive(answer) == {"pay.py": [[1, 3]]}
    assert answer["resume"] == f"claude --resume {agent.id}"

    before = show(r, answer["previous"]["turn"][:6])
    assert REASON in before["prompt"] and not before["files"] and before["next"]["turn"] == answer["turn"]

    screen = r.prov("show", name)
    assert all(text in screen for text in ("three attempts", commit[:8], "3 of 3 lines", "pay.py:1-3", agent.id))
    whole = show(r, agent.id[:8])
    assert (whole["kind"], whole["title"], len(whole["turns"])) == ("session", before["title"], 2)
    assert whole["title"].startswith("Before you start") and answer["title"] == answer["prompt"]
    assert (whole["totals"], whole["commits"]) == (answer["totals"], answer["commits"])
    assert "wrote 3 lines, 3 alive" in r.prov("show", agent.id)
    assert "Understood." in r.prov("show", agent.id, "--full")


def test_what_is_alive_is_followed_through_edits_renames_and_moves(w):
    r = w.repo()
    agent = r.agent()
    agent.ask("retries")
    for name in ("retry", "cancel", "refund"):
        agent.insert(name, before="retry", file="pay.py")
    agent.stop()
    first = r.commit()
    turn = origin(r, "pay.py:1")["turn"]
    r.prov("uninstall")  # so that no note tells where the lines go

    r.git("mv", "pay.py", "billing.py")
    r.commit()
    moved = r.source("cancel", "billing.py")
    r.write("billing.py", r.read("billing.py").replace(moved, ""))
    r.write("app.py", moved + r.read("app.py"))
    r.commit()
    r.write("billing.py", r.read("billing.py").replace(r.source("refund", "billing.py"), ""))
    r.person_changes("retry", "billing.py")
    r.commit()

    answer = show(r, turn)
    assert [each["id"] for each in answer["commits"]] == [first]
    assert alive(answer) == {"app.py": [[1, 9]], "billing.py": [[1, 9]]}
    assert answer["totals"] == {"written": 27, "deleted": 0, "alive": 18, "edited": 1, "uncommitted": 0}


def test_a_short_line_is_found_in_a_renamed_file(w):
    r = w.repo()
    agent = r.agent()
    agent.say("Set the limit")
    agent.edit(r.path / "app.py", "def load(", "LIMIT = 5\ndef load(")
    agent.stop()
    r.commit()
    turn = origin(r, "app.py:1")["turn"]
    r.git("mv", "app.py", "main.py")
    r.commit()
    assert alive(show(r, turn)) == {"main.py": [[1, 1]]}


@pytest.mark.parametrize("seed", range(2))
def test_the_lines_that_are_alive_are_those_that_blame_gives_each_turn(w, seed):
    choose = random.Random(seed)
    r = w.repo()
    agent = r.agent()
    names = []
    for step in range(6):
        if names and choose.random() < 0.5:
            choose.choice([agent.changes, r.person_changes])(choose.choice(names))
        else:
            names.append(f"step{step}")
            agent.adds(names[-1])
        if choose.random() < 0.6:
            r.commit(*choose.choice([(), ("--amend",)]))
    blamed = {}
    for line in json.loads(r.prov("blame", "app.py", "--json"))["lines"]:
        if line["origin"]:
            blamed.setdefault(line["origin"]["turn"], []).append(line["line"])
    followed = {}
    for turn in show(r, agent.id)["turns"]:
        assert turn["totals"]["alive"] <= turn["totals"]["written"] <= 9
        for first, last in alive(turn).get("app.py", []):
            followed.setdefault(turn["turn"], []).extend(range(first, last + 1))
    assert followed == blamed != {}


def test_uncommitted_work_is_followed(w):
    r = w.repo()
    discussed(r)
    turn = origin(r, "pay.py:1")["turn"]
    answer = show(r, turn)
    assert (answer["commits"], alive(answer), answer["totals"]["uncommitted"]) == ([], {"pay.py": [[1, 3]]}, 3)
    assert answer["reply"] == "I added it, with three attempts."
    assert "3 not committed yet" in r.prov("show", turn)
    (r.path / "pay.py").unlink()
    answer = show(r, turn)
    assert ([file["path"] for file in answer["files"]], answer["alive"]) == (["pay.py"], [])


def test_a_turn_that_only_deletes_is_followed(w):
    r = w.repo()
    agent = r.agent()
    agent.say("Delete price: it rounds wrongly")
    agent.edit(r.path / "app.py", r.source("price"), "")
    agent.stop()
    [pending] = show(r, agent.id)["turns"]
    commit = r.commit()
    answer = show(r, pending["turn"])
    assert pending["files"] == answer["files"] == [{"path": "app.py", "written": 0, "deleted": 9}]
    assert [each["id"] for each in answer["commits"]] == [commit]
    assert "app.py -9" in r.prov("show", answer["turn"])


def test_a_hosts_squash_is_the_turns_commit(w):
    r = w.repo()
    r.git("switch", "-qc", "retries")
    discussed(r)
    r.commit()
    turn = origin(r, "pay.py:1")["turn"]
    squash = r.git("commit-tree", "-p", "main", "-m", "Retry (#1)", "HEAD^{tree}", GIT_AUTHOR_NAME="Host")
    r.prov("uninstall")
    r.git("switch", "-qC", "main", squash)
    r.git("branch", "-qD", "retries")
    answer = show(r, turn)
    assert ([each["id"] for each in answer["commits"]], alive(answer)) == ([squash], {"pay.py": [[1, 3]]})


def test_a_rewritten_commit_gives_way_and_another_branchs_is_marked(w):
    r = w.repo()
    r.git("switch", "-qc", "retries")
    discussed(r)
    r.commit()
    turn = origin(r, "pay.py:1")["turn"]
    r.git("commit", "-q", "--amend", "-m", "Retry")
    amended = r.git("rev-parse", "HEAD")
    r.git("switch", "-q", "main")
    answer = show(r, turn)
    assert [(each["id"], each["reach"]) for each in answer["commits"]] == [(amended, "branch")]
    assert (answer["totals"]["written"], answer["alive"]) == (3, [])
    assert "on another branch" in r.prov("show", turn)


def test_a_teammate_follows_it_from_notes_alone(w):
    r = w.team("--enable-push", "origin")
    agent = discussed(r)
    r.commit()
    r.git("push", "-q")
    r.prov("push")
    mate = w.clone("mate")
    mate.prov("fetch")
    agent.transcript.unlink()  # the two share a HOME

    found = origin(mate, "pay.py:1")
    answer = show(mate, found["turn"][:8])
    assert (answer["partial"], answer["reply"], answer["resume"]) == (True, None, None)
    own = show(r, found["turn"])
    assert all(answer[name] == own[name] for name in ("prompt", "title", "reasons", "commits", "alive", "totals"))
    assert "Partial" in mate.prov("show", found["turn"]) and "Partial" in mate.prov("show", agent.id)

    [quoted] = {reason["turn"] for reason in found["reasons"] if REASON in reason["text"]}
    assert quoted != found["turn"] and REASON in " ".join(mate.prov("show", quoted[:8]).split())

    [listed] = sessions(mate)
    assert (listed["session"], listed["source"], listed["author"]) == (agent.id, "recorded", "Dev")
    assert (listed["title"], listed["files"]) == (own["title"], ["pay.py"])
    assert listed.keys() == sessions(r)[0].keys() and sessions(r)[0]["title"] == show(r, agent.id)["turns"][0]["title"]
    assert [len(sessions(mate, *args)) for args in (["--live"], ["--path=app.py"], ["--path=pay.py"])] == [0, 0, 1]


def test_a_shallow_clone_says_that_it_cannot_tell_what_is_alive(w):
    r = w.repo()
    agent = discussed(r)
    r.commit()
    for _ in range(2):
        r.commit("--allow-empty")
    assert not show(r, agent.id)["shallow"]
    r.git("clone", "-q", "--depth=2", f"file://{r.path}", "../cut")
    cut = Repo(w, w.root / "cut")
    cut.git("fetch", "-q", "origin", "refs/notes/prompts:refs/notes/prompts")
    assert show(cut, agent.id)["shallow"] and "--unshallow" in cut.prov("show", agent.id)


def test_backfilled_conversations_are_listed_among_the_others(w):
    r = w.repo(install=False)
    old = discussed(r)
    r.commit()
    r.prov("backfill", "--yes")
    r.install()
    new = r.agent().adds("cancel")
    assert [(each["session"], each["source"]) for each in sessions(r)] == [(new.id, "local"), (old.id, "backfilled")]
    assert len(sessions(r, "--limit=1")) == 1
    assert "Title      Before you start: The gateway bans" in r.prov("sessions")
    first, second = sorted(show(r, old.id)["turns"], key=lambda turn: len(turn["files"]))
    assert second["evidence"] == "backfilled" and show(r, first["turn"][:8])["reply"] == "Understood."


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_agent_is_shown_no_private_turn(w, is_committed):
    r = w.repo()
    agent = discussed(r)
    agent.say(f"Greet the {SECRET} board\n# prov:private")
    agent.write(r.path / "greet.py", 'print("good morning to the whole board")\n')
    agent.stop(f"I greeted {SECRET}.")
    agent.say("Add cancel as well")
    agent.insert("cancel", prompt="Add cancel as well")
    agent.stop(f"Unlike for {SECRET}, this needs no greeting.")
    if is_committed:
        r.commit()
    private = origin(r, "greet.py:1")["turn"]
    assert show(r, private)["private"] and SECRET in r.prov("show", agent.id)

    assert refusal(r, private, CLAUDECODE="1") == refusal(r, "0" * len(private)).replace("0" * len(private), private)
    whole = show(r, agent.id, CLAUDECODE="1")
    assert len(whole["turns"]) == 3 and whole["resume"] is None
    told = json.dumps([whole, *(show(r, turn["turn"], CLAUDECODE="1") for turn in whole["turns"])])
    assert not any(text in told for text in (SECRET, private, "greet.py"))
    assert SECRET not in json.dumps(sessions(r, CLAUDECODE="1"))


def test_a_teammate_reads_a_shared_conversation_until_it_is_taken_back(w):
    r = w.team("--enable-push", "origin")
    r.git("config", "prov.shareConversations", "true")
    agent = discussed(r)
    r.commit()
    r.git("push", "-q")
    r.prov("push")
    mate = w.clone("mate")
    mate.git("config", "prov.shareConversations", "true")
    mate.prov("fetch")
    first, second = show(mate, agent.id)["turns"]
    assert show(mate, first["turn"][:8])["reply"] == "Understood." and not second["partial"]

    r.prov("redact-history", "-F", "three times a minute")
    r.prov("push")
    mate.prov("fetch")
    for repo in (r, mate):
        assert "three times" not in json.dumps(show(repo, agent.id))

    r.prov("mark-private", "HEAD")
    r.prov("push")
    mate.prov("fetch")
    assert "no turn or conversation" in refusal(mate, second["turn"]) and sessions(mate) == []
    assert show(r, second["turn"])["private"]


def test_a_turn_without_recorded_words_in_a_repository_without_commits(w):
    r = Repo(w, w.root / "new")
    r.path.mkdir()
    r.git("init", "-q")
    r.install()
    w.env["PROV_RECORD_PROMPTS"] = "0"
    agent = discussed(r)
    [turn] = show(r, agent.id)["turns"]
    assert (turn["prompt"], turn["partial"], alive(turn)) == (None, False, {"pay.py": [[1, 3]]})
    assert "not recorded" in r.prov("show", turn["turn"]) and "gateway" not in r.prov("show", agent.id, "--full")


def test_a_note_that_names_files_outside_or_an_odd_id_does_no_harm(w):
    r = w.repo()
    discussed(r)
    r.commit()
    turn = origin(r, "pay.py:1")["turn"]
    copy = r.refs_only()
    note = json.loads(copy.git("notes", "--ref=prompts", "show").replace(turn, "$(ls) and more"))
    note["files"] |= dict.fromkeys(("../format.py", str(w.root / "format.py"), ""), note["files"]["pay.py"])
    copy.git("notes", "--ref=prompts", "add", "-fm", json.dumps(note))
    assert alive(show(copy, "$(ls)")) == {"pay.py": [[1, 3]]}
    assert "prov show" not in copy.prov("log", "pay.py:1")


def rename_sessions(repo, names):
    """Ids are random, so give the conversations, which must have no note yet, ones that start alike."""
    db = staging.connect(GitRepo.open(str(repo.path)))
    with staging.begin(db):
        for old, new in names.items():
            db.execute("UPDATE sessions SET id = ? WHERE id = ?", (new, old))
            db.execute("UPDATE turns SET session = ? WHERE session = ?", (new, old))


def test_a_prefix_that_names_several_things_or_none_is_refused(w):
    r = w.repo()
    head = r.git("rev-parse", "HEAD")
    names = {}
    for name in ("talk", "talk-1", "talk-2", f"{head[:6]}-talk"):
        agent = r.agent()
        agent.say(f"What is {name} about?")
        agent.stop()
        names[agent.id] = name
    rename_sessions(r, names)

    assert show(r, "talk")["session"] == "talk"
    said = refusal(r, "talk-")
    assert "ambiguous" in said and "conversation talk-1 (What is talk-1 about?)" in said and "talk-2" in said
    for name in ("tal", "talk%", "", "\udcff\udcfe", "x" * 5000):
        assert "no turn or conversation" in refusal(r, name)

    done = r.run(str(w.prov), "show", head[:6], "--json")
    assert json.loads(done.stdout)["commit"] == head and f"give {head[:6]}-talk" in done.stderr
    assert r.run(str(w.prov), "show", head[:7]).stderr == ""


def test_screens_fit_80_columns_and_send_no_escapes(w):
    r = w.repo()
    agent = r.agent()
    agent.say("Retry \x1b[2J\x1b]0;title\x07 payments " + "and keep going " * 200)
    agent.insert("retry", file="re\x1b[1mtry.py")
    agent.stop("Done \x1b[2J " + "and more " * 300)
    r.commit("-m", "\x1b[2J")
    [turn] = show(r, agent.id)["turns"]
    for args in (["show", agent.id], ["show", turn["turn"]], ["show", turn["turn"], "--full"], ["sessions"]):
        screen = r.prov(*args)
        assert "\x1b" not in screen and "\x07" not in screen and max(map(len, screen.split("\n"))) <= 80
