import os
import shutil
import sys
from pathlib import Path

import pytest
import release
from hypothesis import settings
from world import Skipped, World

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

PROV = Path(sys.executable).parent / "prov"


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_collection_modifyitems(config, items):
    """Slow tests run with `--slow`, or if their file or folder is named."""
    if config.getoption("slow") or config.args_source == pytest.Config.ArgsSource.ARGS:
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
    items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """Code that runs inside the test process sees no real settings either."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "XDG_STATE_HOME",
        "GIT_CONFIG_GLOBAL",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def w(tmp_path):
    """A scratch HOME, with repositories in which the true author of every line is known."""
    return World(tmp_path.resolve(), PROV)


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The released `prov` program. A test that upgrades it in place unpacks its own; see `release`."""
    return release.unpack(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="session")
def tool():
    """Finds another project's program, or skips the test."""
    modules = os.environ.get("PROV_TEST_AGENTS", Path(__file__).parent / "live/node_modules")
    folders = [PROV.parent, Path(modules, ".bin"), *sorted(Path.home().glob(".rustup/toolchains/*/bin"))]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return lambda name: shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Skipped as reason:
        pytest.skip(str(reason))


pytest_runtest_setup = pytest_runtest_call  # a fixture may raise `Skipped` too
