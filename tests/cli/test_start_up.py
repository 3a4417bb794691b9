"""A query with nothing to settle or to work out loads only what it needs to read its answer."""

import pytest

HEAVY = (
    "prov.attribution.changeset",
    "prov.attribution.resolve",
    "prov.capture",
    "prov.install",
    "prov.match.diff",
    "prov.privacy",
    "prov.query.answers",
    "prov.settle.run",
    "prov.store.shareable",
    "prov.sync.incoming",
    "prov.sync.outgoing",
    "click",
    "dataclasses",
    "datetime",
    "pygit2",
    "sqlite_utils",
    "subprocess",
    "tree_sitter",
)


@pytest.fixture
def repo(w):
    repo = w.repo()
    agent = repo.agent()
    agent.adds("retry")
    agent.stop()
    repo.commit()
    return repo


def warm(repo, *args, **env):
    """The second of two runs."""
    repo.prov(*args)
    return repo.run(str(repo.world.prov), *args, **env)


@pytest.mark.parametrize("args", [("why", "app.py:1"), ("log", "app.py:1", "--json"), ("blame", "app.py")])
def test_a_warm_query_imports_nothing_heavy(repo, args):
    report = warm(repo, *args, PYTHONPROFILEIMPORTTIME="1").stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "prov.query.engine" in loaded
    assert loaded.isdisjoint(HEAVY), loaded.intersection(HEAVY)


def test_a_warm_log_runs_git_four_times(repo):
    trace = repo.world.root / "trace"
    warm(repo, "log", "app.py:1", "--json", GIT_TRACE=str(trace))
    assert trace.read_text().count("built-in: git") == 4, trace.read_text()
