"""`prov annotate` as a diff to review from."""

import re

import pytest
from test_review import annotate, ask, hunks

INCIDENT = "I deleted the price helper because it mixed up two customers' discounts in incident 4412."
GONE = "Remove the old importer, which nothing calls"


def screen(repo, diff):
    done = annotate(repo, diff)
    assert not done.returncode, done.stderr
    return done.stdout.decode()


def deleters(repo, diff):
    found = [each for hunk in hunks(repo, diff + "\n") for each in hunk["deleted"]]
    return [(each["origin"] and each["origin"]["prompt"], each["lines"]) for each in found]


@pytest.fixture
def deleting(w):
    """On `topic`, uncommitted: one turn has deleted a function, and another a file."""
    repo = w.repo()
    repo.write("importer.py", w.function("load"))
    repo.commit()
    repo.git("switch", "-qc", "topic")
    repo.price = repo.source("price")
    repo.write("app.py", "import decimal\n" + repo.read("app.py"))
    repo.commit()
    agent = repo.agent()
    agent.say("Tidy up the pricing code")
    agent.edit(repo.path / "app.py", repo.price, "")
    agent.stop(INCIDENT)
    agent.say(GONE)
    agent.bash("rm importer.py")
    agent.stop()
    return repo


def test_every_row_of_the_diff_is_shown_in_order_with_its_mark(w):
    repo = w.repo()
    for name in ("run.sh", "old name.txt"):
        repo.write(name, f"the text of {name}")
    repo.commit()
    prompt = repo.agent().adds("retry").prompt
    repo.person_changes("retry")
    repo.person_adds("mine")
    repo.write("run.sh", "echo \x1b[2J\u202e")
    repo.write("logo.png", "\0\1")
    (repo.path / "run.sh").chmod(0o755)
    repo.git("mv", "old name.txt", "new name.txt")
    repo.commit()
    diff = repo.git("log", "-2", "-p") + "\n"
    text = screen(repo, diff)
    shown = iter(text.split("\n"))
    for row in re.sub("[\x1b\u202e]", "\ufffd", diff).expandtabs(4).splitlines():
        assert any(each.endswith(row) for each in shown), row
    assert "new mode 100755" in text and "logo.png differ" in text and "rename to new name.txt" in text
    added = re.findall(r"(?m)^(\S*) *(\d+) \+", screen(repo, repo.git("show", "app.py") + "\n"))
    statuses = {row["line"]: row["status"] for row in ask(repo, "blame", "app.py")["lines"]}
    pairs = {(mark, statuses[int(number)]) for mark, number in added}
    assert pairs == {("[1]", "agent"), ("[1]*", "edited"), ("human", "human")}
    assert " ".join(text.split()).index(prompt) < " ".join(text.split()).index("+def retry")


@pytest.mark.slow
def test_deleted_lines_have_their_reasons_wherever_the_change_is(deleting):
    repo = deleting
    truth = [("Tidy up the pricing code", 9), (GONE, 9)]
    assert deleters(repo, repo.git("diff")) == truth
    repo.commit()
    assert deleters(repo, repo.git("show")) == deleters(repo, repo.git("diff", "main")) == truth
    repo.git("mv", "app.py", "shop.py")
    repo.commit()
    repo.git("switch", "-q", "main")
    diff = repo.git("diff", "main", "topic")
    assert sorted(deleters(repo, diff)) == sorted(truth)
    text = screen(repo, diff + "\n")
    assert " ".join(text.split()).count(INCIDENT) == 1
    assert re.findall(r"(?m)^(\S*) *\d+ -", text) == ["[1]"] * 9 + ["[2]"] * 9


@pytest.mark.slow
def test_an_earlier_deletion_of_the_same_lines_is_not_this_ones_reason(deleting):
    repo = deleting
    before = repo.git("show", "HEAD:app.py") + "\n"
    repo.commit()
    repo.write("app.py", before + "# restored\n")
    repo.commit()
    repo.write("app.py", repo.read("app.py").replace(repo.price, ""))
    repo.commit("-m", "Prices now come from the catalogue")
    diff = repo.git("diff", "HEAD~", "HEAD")
    assert deleters(repo, diff) == [(None, 9)]
    assert "Prices now come from the catalogue" in screen(repo, diff + "\n")


@pytest.mark.slow
def test_an_agent_is_not_told_of_a_private_deletion(deleting):
    repo = deleting
    repo.commit()
    repo.prov("mark-private", "HEAD")
    diff = repo.git("show") + "\n"
    assert GONE in screen(repo, diff)
    repo.world.env["CLAUDECODE"] = "1"
    assert not re.search("nothing calls|incident|pricing", screen(repo, diff) + str(hunks(repo, diff)))
