"""prov does its main job when installed from a wheel, away from the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from scenarios import rebase
from world import World

pytestmark = pytest.mark.slow


def test_wheel_records_and_answers(tmp_path):
    def run(*argv):
        subprocess.run([*map(str, argv)], check=True, capture_output=True, cwd=tmp_path)

    root, venv = Path(__file__).parents[2], tmp_path / "with space/venv"
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True)
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/python", "-m", "pip", "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))  # its own .pth files are not followed
    (tmp_path / "world").mkdir()
    rebase(World(tmp_path.resolve() / "world", venv / "bin/prov"))
    assert str(packages) in (tmp_path / "world/project/.git/hooks/post-commit").read_text()
