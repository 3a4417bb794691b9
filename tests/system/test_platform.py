"""Processes that must outlive prov, and git settings that must not change what it reads."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from prov.git.repo import Repo

pytestmark = pytest.mark.slow

SUBJECT = "Réessayer le paiement"


def wait_for(path):
    for _ in range(3000):
        if path.exists() and path.read_text():
            return path.read_text()
        time.sleep(0.01)
    pytest.fail(f"{path.name} was never written")


def test_a_detached_process_outlives_its_parents_group_and_may_leave_the_terminal(tmp_path):
    child = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\n"
    child += "os.setsid()\nwith open('sid', 'w') as file: print(os.getsid(0), file=file)"
    parent = f"import os, sys\nfrom prov.git import run\nrun.detach([sys.executable, '-c', {child!r}])\nos.killpg(0, 9)"
    process = subprocess.Popen(
        [sys.executable, "-c", parent], cwd=tmp_path, start_new_session=True, stdout=subprocess.PIPE
    )
    process.communicate(timeout=60)  # returns only if the child does not hold the pipe
    (tmp_path / "go").touch()
    assert process.returncode == -signal.SIGKILL
    assert int(wait_for(tmp_path / "sid")) != process.pid


def test_git_finishes_moving_a_ref_when_provs_group_is_killed(w):
    r = w.repo(install=False)
    hook = r.path / ".git/hooks/reference-transaction"
    hook.write_text("#!/bin/sh\necho $1 >../$1\nuntil [ $1 != prepared -o -e ../go ]; do sleep 0.01; done\n")
    hook.chmod(0o755)
    code = "from prov.git.repo import Repo; Repo.open().git('update-ref', 'refs/prov/moved', 'HEAD')"
    process = subprocess.Popen([sys.executable, "-c", code], cwd=r.path, env=w.env, start_new_session=True)
    wait_for(w.root / "prepared")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    (w.root / "go").touch()
    wait_for(w.root / "committed")
    assert r.git("rev-parse", "refs/prov/moved") and not list((r.path / ".git").rglob("*.lock"))


@pytest.mark.parametrize(
    "settings",
    [
        {"i18n.logOutputEncoding": "ISO-8859-1"},
        {"i18n.logOutputEncoding": "UTF-16"},
        {"i18n.commitEncoding": "ISO-8859-1"},
        {"color.ui": "always", "color.diff": "always", "log.showSignature": "true", "log.decorate": "full"},
        {"diff.suppressBlankEmpty": "true", "diff.noprefix": "true", "log.showRoot": "false", "log.follow": "true"},
        {"format.pretty": "fuller", "core.abbrev": "4", "blame.showEmail": "true"},
    ],
    ids=lambda settings: "-".join(next(iter(settings.items()))),
)
def test_settings_that_change_gits_output_change_no_answer(w, settings):
    r = w.repo()
    for name, value in settings.items():
        r.git("config", name, value)
    r.agent().adds("retry")
    (w.root / "message").write_text(SUBJECT, encoding=settings.get("i18n.commitEncoding", "utf-8"))
    r.git("commit", "-qaF", "../message")
    assert json.loads(r.prov("show", "--json"))["subject"] == SUBJECT
    r.check_noted()


def test_the_users_hooks_see_the_users_settings(w):
    r = w.repo(install=False)
    r.git("config", "i18n.logOutputEncoding", "UTF-16")
    r.write(".git/hooks/reference-transaction", "#!/bin/sh\ngit config i18n.logOutputEncoding >../seen\n")
    (r.path / ".git/hooks/reference-transaction").chmod(0o755)
    repo = Repo.open(str(r.path))
    repo.git("update-ref", "refs/prov/moved", "HEAD")
    assert r.read("../seen").strip() == repo.config("i18n.logOutputEncoding") == "UTF-16"
