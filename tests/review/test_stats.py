"""`prov stats` by date, author and pull request, and survival at equal age."""

import time

import claude
import pytest
from test_cost import TURN, responses, said
from test_review import ask

pytestmark = pytest.mark.slow

DAY = 86400


def on_day(repo, day, *command):
    """Run a git command so many days from now."""
    date = f"{int(time.time()) + day * DAY} +0000"
    repo.git("add", "-A")
    repo.git(*command or ("commit", "-qm", "Change"), GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)


def date_of(day):
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() + day * DAY))


def shares(rows):
    return {row["name"]: (row["total"], row["tokens"]) for row in rows}


def test_each_line_and_each_turn_has_one_author_and_one_pull_request(w):
    repo = w.repo()
    repo.git("checkout", "-qb", "topic")
    agent = repo.agent()
    agent.ask("two things")
    agent.insert("retry")
    repo.commit("--author", "First <first@example.com>")
    agent.insert("parse", file="parse.py")
    agent.stop()
    repo.commit("--author", "Second <second@example.com>")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "topic", "-m", "Merge pull request #7 from dev/topic\n\nRetry and parse")
    agent.adds("audit", file="audit.py")
    repo.commit("--author", "Second <second@example.com>")
    repo.git("commit", "-q", "--amend", "-m", "Audit (#8)")

    found = ask(repo, "stats")
    assert shares(found["authors"]) == {"Dev": (27, None), "First": (9, responses(3)), "Second": (18, responses(TURN))}
    assert shares(found["pull_requests"]) == {"none": (27, None), "#7": (18, responses(3)), "#8": (9, responses(TURN))}
    assert found["tokens"] == found["agents"][0]["tokens"] == found["models"][0]["tokens"] == responses(3 + TURN)
    assert "#7 Retry and parse 18 100% 300 3.0k 60" in said(repo, "stats")
    assert shares(ask(repo, "stats", "topic~2..topic")["pull_requests"]) == {"#7": (18, responses(3))}


def test_an_author_goes_by_the_mailmap(w):
    repo = w.repo()
    repo.write(".mailmap", "Dev <dev@example.com> <laptop@example.com>\n")
    repo.commit("--author", "dev-at-home <laptop@example.com>")
    assert shares(ask(repo, "stats")["authors"]) == {"Dev": (28, None)}


def test_since_counts_what_reached_the_branch_after_a_date(w):
    repo = w.repo()
    agent = repo.agent().adds("retry")
    on_day(repo, 1)
    repo.git("checkout", "-qb", "topic")
    agent.adds("parse", file="parse.py")
    on_day(repo, 2)
    repo.git("checkout", "-q", "main")
    on_day(repo, 10, "merge", "-q", "--no-ff", "topic", "-m", "Merge")
    agent.adds("audit", file="audit.py")
    on_day(repo, 11)

    def since(day, *revisions):
        found = ask(repo, "stats", *revisions, "--since", date_of(day))
        return found["totals"]["total"], found["tokens"]

    assert since(5) == (18, responses(2 * TURN))
    assert since(5, "HEAD~..") == (9, responses(TURN))
    assert since(-5) == (54, responses(3 * TURN))
    assert since(20) == (0, None)
    done = repo.run("prov", "stats", "--since", "soonish", check=False)
    assert done.returncode == 1 and "'soonish' is not a date" in done.stderr


def test_models_are_compared_at_equal_age(w, monkeypatch):
    """The older model has lost more by now, but the newer one loses its lines sooner."""
    repo = w.repo()
    monkeypatch.setattr(claude, "MODEL", "older")
    repo.agent().adds("retry", file="retry.py").adds("parse", file="parse.py")
    on_day(repo, 1)
    repo.git("rm", "-q", "retry.py")
    on_day(repo, 20)
    repo.git("rm", "-q", "parse.py")
    on_day(repo, 40)
    monkeypatch.setattr(claude, "MODEL", "newer")
    repo.agent().adds("audit", file="audit.py").adds("limit", file="limit.py")
    on_day(repo, 41)
    repo.git("rm", "-q", "audit.py")
    on_day(repo, 44)
    repo.git("mv", "limit.py", "limits.py")
    repo.person_changes("limit", "limits.py")
    on_day(repo, 50)

    models = {row["name"]: row for row in ask(repo, "stats")["models"]}
    assert {name: row["survival"]["rate"] for name, row in models.items()} == {"older": 0, "newer": 0.5}
    by_age = {name: {age["days"]: age["rate"] for age in row["survival_by_age"]} for name, row in models.items()}
    assert by_age == {"older": {1: 1, 7: 1, 30: 0.5, 90: None}, "newer": {1: 1, 7: 0.5, 30: None, 90: None}}
    assert "older 100% of 18 100% of 18 50% of 18" in said(repo, "stats")
