"""One small story for each rule by which a provider offers a text, or trusts it."""

from test_rewrites import NO_HOOKS, host_copy
from test_short_lines import agent_writes, answers

MAIN = "def main():\n    return run_the_application(sys.argv)\n"


def test_a_short_line_comes_back_when_a_teammate_restores_its_file(w):
    r = w.repo()
    r.write("main.py", MAIN)
    r.commit()
    r.agent().adds("retry")
    agent_writes(r, "Set the limit", "main.py", "X = 5\n" + MAIN)
    r.commit()
    r.prov("settle")
    for _ in range(2):
        r.git(*NO_HOOKS, "checkout", "HEAD~", "--", "main.py")
        r.git(*NO_HOOKS, "commit", "-qm", "Undo", GIT_COMMITTER_EMAIL="mate@example.com")
    assert answers(r.refs_only(), "main.py")[0] == ("X = 5", "Set the limit")


def test_a_squashed_commits_work_in_one_file_vouches_for_its_imports_in_another(w):
    r = w.repo()
    r.write("main.py", MAIN)
    r.commit()
    r.git("switch", "-qc", "feature")
    r.agent().adds("retry")
    agent_writes(r, "Add the imports", "main.py", "import os\nimport re\n" + MAIN)
    r.commit()
    r.write("main.py", "import os\nimport re\nimport configparser\n" + MAIN)
    r.person_adds("audit")
    r.commit()
    assert answers(host_copy(w, r), "main.py")[:2] == [
        ("import os", "Add the imports"),
        ("import re", "Add the imports"),
    ]


def test_work_that_a_stash_was_made_on_does_not_go_with_the_stash(w):
    r = w.repo()
    agent = r.agent()
    prompt = agent.ask("three helpers")
    retry, *others = (w.function(name, prompt) for name in ("retry", "cancel", "resume"))
    agent.edit(r.path / "app.py", "def save(", retry + "".join(others) + "def save(")
    agent.stop()
    r.commit()
    r.agent().adds("backoff", before="load")
    r.git("stash", "-q")
    r.git("reset", "-q", "HEAD~")
    r.write("app.py", r.read("app.py").replace("".join(others), ""))
    r.person_adds("audit", before="price")
    r.commit()
    r.check()


def test_a_new_file_keeps_its_short_first_line_when_it_is_renamed_before_its_first_commit(w):
    r = w.repo()
    agent_writes(r, "Start the program", "draft.py", "import sys\n" + MAIN)
    (r.path / "draft.py").unlink()
    r.write("main.py", "import sys\n" + w.function("audit") + MAIN)
    r.commit()
    assert answers(r, "main.py")[0] == ("import sys", "Start the program")


def test_a_file_of_short_lines_is_renamed_between_two_calls(w):
    r = w.repo()
    agent_writes(r, "Start the module", "draft.py", "import os\nimport re\n")
    (r.path / "draft.py").rename(r.path / "main.py")
    agent_writes(r, "Write main", "main.py", "import os\nimport re\n" + MAIN)
    r.commit()
    assert [prompt for _, prompt in answers(r, "main.py")] == ["Start the module"] * 2 + ["Write main"] * 2
