import sys
from pathlib import Path

import pytest
from hypothesis import settings
from world import Skipped, World

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

PROV = Path(sys.executable).parent / "prov"


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """Code that runs inside the test process sees no real settings either."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def w(tmp_path):
    """A scratch HOME, with repositories in which the true author of every line is known."""
    return World(tmp_path.resolve(), PROV)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Skipped as reason:
        pytest.skip(str(reason))
