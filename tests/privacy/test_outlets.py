"""No outlet shows more than a push would send."""

import json

import pytest
import release
from world import Repo

from prov.git.repo import Repo as Opened
from prov.privacy.code import redacted_lines
from prov.privacy.redact import Redactor

pytestmark = pytest.mark.slow

LETTER = ("Draft a letter to my landlord about the mould", "Dear Ms Ash, the mould has returned. Shall I shorten it?")
KEY = "ghp" + "_" + "x7Qm2Lp9Rt4Vb8Nc1Zk5Hw3Jd6Fy0Sg2Ae4U"
KEY_BODY = [f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC{number:03}VJTUt9Us8c" for number in range(210)]
PRIVATE_KEY = ["-----BEGIN " + "PRIVATE KEY-----", *KEY_BODY, "-----END " + "PRIVATE KEY-----"]


def turn(agent, prompt, name=None, reply="Done."):
    agent.say(prompt)
    if name:
        agent.insert(name, file=f"{name}.py", prompt=prompt)
    agent.stop(reply)


def on_topic(w):
    repo = w.team()
    repo.git("switch", "-qc", "topic")
    return repo


def site(repo, *flags):
    folder = repo.world.root / "site"
    said = repo.prov("pr", "main..topic", "--html", str(folder), *flags)
    return said, "".join(file.read_text() for file in folder.glob("*.html"))


def published(repo):
    """What each outlet that is made for other people says of the branch."""
    return {
        "comment": repo.prov("pr", "main..topic"),
        "json": repo.prov("pr", "main..topic", "--json"),
        "export": repo.prov("export", "main..topic"),
        "site": site(repo)[1],
    }


def told_to_an_agent(repo, prompt):
    queries = (["log", "retry.py:1"], ["show"], ["search", prompt], ["blame", "retry.py"])
    return {query[0]: repo.run("prov", *query, "--json", CLAUDECODE="1").stdout for query in queries}


def pushed(repo):
    repo.git("push", "-q", "origin", "topic")
    repo.prov("install", "--agent", "claude", "--enable-push", "origin")
    repo.prov("push")
    remote = Repo(repo.world, repo.world.root / "origin.git")
    return {"push": remote.git("log", "-p", "refs/notes/prompts")}


def check(outlets, shown, *hidden):
    for name, text in outlets.items():
        assert shown in text, name
        assert not [word for word in hidden if word in text], name


@pytest.mark.parametrize("prompt", ["fix the typo", "yes"])
def test_unrelated_chat_reaches_no_outlet(w, prompt):
    repo = on_topic(w)
    agent = repo.agent()
    turn(agent, LETTER[0], reply=LETTER[1])
    turn(agent, prompt, "retry")
    repo.commit()
    check(published(repo) | told_to_an_agent(repo, prompt) | pushed(repo), prompt, "mould")


def test_a_context_that_the_first_release_stored_opens_whole_and_stays_local(w):
    repo = on_topic(w)
    old = release.unpack(w.root / "released")
    repo.run(str(old), "install", "--agent", "claude")
    agent = repo.agent()
    turn(agent, LETTER[0], reply=LETTER[1])
    turn(agent, "fix the typo", "retry")
    turn(agent, "Payments fail whenever the gateway is slow to answer", reply="I would add a backoff. Shall I?")
    turn(agent, "yes", "backoff")
    repo.commit()
    repo.run(str(old), "settle")
    assert "mould" in repo.git("notes", "--ref=prompts", "show")
    release.upgrade(old)

    outlets = published(repo) | pushed(repo)
    check(outlets | told_to_an_agent(repo, "typo"), "fix the typo", "mould")
    check(outlets, "gateway is slow")
    assert "mould" not in repo.run("prov", "search", "landlord", "--json", check=False, CLAUDECODE="1").stdout
    assert "typo" not in repo.run("prov", "search", "landlord", "--json", check=False, CLAUDECODE="1").stdout
    assert "mould" in repo.prov("log", "retry.py:1")


def test_a_context_that_quotes_an_unpushed_branch_waits_in_every_outlet(w):
    repo = w.team()
    repo.git("switch", "-qc", "experiment")
    agent = repo.agent()
    turn(agent, "Sketch prices for the Quillfeather takeover", "sketch", "Done. Shall I add retry.py?")
    repo.commit()
    repo.git("switch", "-qc", "topic", "main")
    turn(agent, "yes", "retry")
    repo.commit()
    assert "Quillfeather" in repo.prov("log", "retry.py:1")
    passed_on = {name: repo.prov(name, "--json") for name in ("context", "handoff")}
    check(told_to_an_agent(repo, "yes") | passed_on, "yes", "Quillfeather")
    repo.git("switch", "-q", "experiment")
    check(published(repo) | {"conversations": site(repo, "--conversations")[1]}, "yes", "Quillfeather")
    repo.git("push", "-q", "origin", "experiment")
    check(published(repo), "Quillfeather")


def test_conversations_go_out_only_on_request_and_are_listed(w):
    repo = on_topic(w)
    agent = repo.agent()
    turn(agent, LETTER[0], reply=LETTER[1])
    turn(agent, "Retry failed payments", "retry")
    repo.commit()
    said, pages = site(repo, "--conversations")
    assert f"{LETTER[0]}  (wrote no line" in said and "Retry failed payments" in said and "Ms Ash" in pages
    said, pages = site(repo)
    assert "mould" not in said + pages and "conversation-" not in pages
    assert repo.run("prov", "pr", "--conversations", check=False).returncode == 2


def test_code_and_subjects_are_redacted_like_words(w):
    repo = on_topic(w)
    agent = repo.agent()
    agent.say("Sign the Fernhill release")
    agent.write(repo.path / "retry.py", "\n".join([f'TOKEN = "{KEY}"', "# for Fernhill", *PRIVATE_KEY, ""]))
    agent.stop()
    repo.git("add", "-A")
    repo.git("commit", "-qm", f"Sign in to Fernhill with {KEY}")
    repo.write(".provignore", "Fernhill\n")
    passed_on = {"handoff": repo.prov("handoff"), "conversations": site(repo, "--conversations")[1]}
    check(published(repo) | passed_on, "Sign the [REDACTED", KEY[4:], "Fernhill", "MIIEvQ")
    check({"log": repo.run("prov", "search", "release", CLAUDECODE="1").stdout}, "Sign the", "Fernhill")


def test_redacted_code_keeps_each_line_in_its_place(w):
    redactor = Redactor(Opened.open(str(w.repo(install=False).path)))
    lines = redacted_lines(redactor, ["first = 1", *PRIVATE_KEY, "", "last = 2"])
    assert lines == ["first = 1", *["[REDACTED:private-key]"] * len(PRIVATE_KEY), "", "last = 2"]


@pytest.mark.parametrize("committed", [False, True])
def test_a_private_turns_lines_are_unknown_to_an_agent(w, committed):
    repo = w.repo()
    agent = repo.agent()
    turn(agent, "# prov:private\nPrepare for Quillfeather", "retry")
    if committed:
        repo.commit()
    [line] = json.loads(repo.run("prov", "log", "retry.py:1", "--json", CLAUDECODE="1").stdout)["lines"]
    assert (line["status"], line["origin"]) == ("unknown", None)
    for query in ("status", "show"):
        assert agent.id not in repo.run("prov", query, "--json", CLAUDECODE="1").stdout
    assert "Quillfeather" in repo.prov("log", "retry.py:1")


def test_a_yes_that_is_made_private_takes_its_request_along_even_with_no_context(w):
    repo = w.repo()
    agent = repo.agent()
    turn(agent, "What about Quillfeather?", reply="Hard to say.")
    turn(agent, "yes", "retry")
    repo.commit()
    assert "Quillfeather" in repo.prov("context")
    repo.prov("mark-private", "HEAD")
    assert "Quillfeather" not in repo.prov("context")
