"""Lines that are too short to be known by their text keep their origins where their place tells."""

import json

import pytest


def answers(r, file):
    rows = json.loads(r.prov("blame", file, "--json"))["lines"]
    return [(row["text"], row["origin"]["prompt"] if row["status"] == "agent" else row["status"]) for row in rows]


def agent_writes(r, prompt, file, text):
    agent = r.agent()
    agent.say(prompt)
    agent.write(r.path / file, text)
    agent.stop()


BODY = "\n\ndef main():\n    return run_the_application(sys.argv)\n"


@pytest.mark.slow
@pytest.mark.parametrize("by_agent", [True, False])
@pytest.mark.parametrize("operation", ["rebase", "merge", "cherry-pick"])
def test_both_imports_keep_their_prompts_when_a_conflict_keeps_both(w, operation, by_agent):
    r = w.repo()
    r.write("main.py", "import sys\n" + BODY)
    r.commit()
    r.git("switch", "-qc", "side")
    agent_writes(r, "Time the run", "main.py", "import sys\nimport time\n" + BODY)
    r.commit()
    r.git("switch", "-q", "main")
    agent_writes(r, "Print the result as JSON", "main.py", "import sys\nimport json\n" + BODY)
    r.commit()
    if operation == "rebase":
        r.git("switch", "-q", "side")
    assert r.run("git", operation, "main" if operation == "rebase" else "side", check=False).returncode
    resolved = "import sys\nimport json\nimport time\n" + BODY
    if by_agent:
        agent_writes(r, "Resolve the conflict", "main.py", resolved)
    else:
        r.write("main.py", resolved)
    r.git("add", "main.py")
    r.run("git", operation, "--continue", GIT_EDITOR="true")
    assert answers(r, "main.py")[:3] == [
        ("import sys", "human"),
        ("import json", "Print the result as JSON"),
        ("import time", "Time the run"),
    ]


def test_a_tiny_file_is_renamed_and_added_to(w):
    r = w.repo()
    agent_writes(r, "Start the module", "one.py", "import os\nimport re\n")
    r.commit()
    r.git("mv", "one.py", "two.py")
    agent_writes(r, "Find the home folder", "two.py", 'import os\nimport re\nHOME = os.path.expanduser("~/projects")\n')
    r.commit()
    assert [prompt for _, prompt in answers(r, "two.py")] == [*["Start the module"] * 2, "Find the home folder"]


@pytest.mark.parametrize("line", ["retry()", "client.retry_the_request(timeout=30)"])
def test_the_last_of_three_equal_lines_survives_a_squash(w, line):
    r = w.repo()
    r.write("steps.py", "connect_to_the_server()\ndisconnect_from_the_server()\n")
    r.commit()
    r.git("switch", "-qc", "side")
    agent_writes(
        r, "Try thrice", "steps.py", f"connect_to_the_server()\n{line}\n{line}\n{line}\ndisconnect_from_the_server()\n"
    )
    r.commit()
    r.write(
        "steps.py",
        f"connect_to_the_server()\nwait_a_moment(5)\nlog_in_again(user)\n{line}\ndisconnect_from_the_server()\n",
    )
    r.commit()
    r.git("switch", "-q", "main")
    r.git("merge", "-q", "--squash", "side")
    r.commit()
    assert [prompt for _, prompt in answers(r, "steps.py")] == ["human", "human", "human", "Try thrice", "human"]


def lines(story):
    """A letter stands for a long line of its own, and `_` for a blank."""
    rows = (f"the_long_line_called_{word} = {word * 9}()" if word.isalpha() else word for word in story.split())
    return "".join(("" if row == "_" else row) + "\n" for row in rows)


def statuses(r, file):
    return [status for _, status in answers(r, file)]


def unseen_turn(r, texts):
    """A turn whose tools prov does not hear of."""
    agent = r.agent()
    agent.say("Tidy up")
    for file, story in texts.items():
        r.write(file, lines(story))
    agent.stop()


def older_files(w, texts):
    r = w.repo(install=False)
    for file, story in texts.items():
        r.write(file, lines(story))
    r.commit()
    r.install()
    return r


def test_a_turns_bracket_is_no_persons_once_they_replace_the_line_above(w):
    r = older_files(w, {"one.txt": "a } b c"})
    unseen_turn(r, {"one.txt": "a } b x y } c"})
    r.write("one.txt", lines("a } b z } c"))
    assert statuses(r, "one.txt")[3:5] == ["human", "unknown"]


def test_older_lines_are_no_persons_when_half_of_a_turns_move_is_committed(w):
    r = older_files(w, {"one.txt": "a b c d e f", "two.txt": "m n"})
    unseen_turn(r, {"one.txt": "a d e f", "two.txt": "m b c n"})
    r.git("commit", "-qm", "Half of the move", "two.txt")
    assert statuses(r, "two.txt") == ["unknown"] * 4


def test_a_persons_bracket_is_no_agents_once_the_agents_is_deleted_beside_it(w):
    r = older_files(w, {"one.txt": "a b"})
    agent_writes(r, "Close the block", "one.txt", lines("a } x y b"))
    r.commit()
    r.write("one.txt", lines("a m } n } x y b"))
    unseen_turn(r, {"one.txt": "a m } n y b"})
    r.write("one.txt", lines("a } n y b"))
    r.commit()
    assert statuses(r, "one.txt")[1] in ("human", "unknown")


def test_a_block_from_another_file_does_not_take_an_older_bracket_near_it(w):
    r = older_files(w, {"one.txt": "a b c d", "two.txt": "} m n"})
    agent_writes(r, "Add the block", "one.txt", lines("a b } x y c d"))
    r.write("one.txt", lines("a b } c d"))
    r.write("two.txt", lines("} _ x y m n"))
    agent_writes(r, "Add the end", "two.txt", lines("} _ x y m n z"))
    r.commit()
    assert statuses(r, "two.txt")[:4] == ["unknown", "human", "Add the block", "Add the block"]


def test_a_block_from_another_file_brings_its_own_bracket(w):
    r = older_files(w, {"one.txt": "a b c d", "two.txt": "m } n"})
    agent_writes(r, "Add the block", "one.txt", lines("a b x y } c d"))
    r.write("one.txt", lines("a b c d"))
    r.write("two.txt", lines("m } x y } n"))
    agent_writes(r, "Add the end", "two.txt", lines("m } x y } n z"))
    r.commit()
    assert statuses(r, "two.txt")[1:5] == ["unknown", *["Add the block"] * 3]


def test_an_interrupted_turns_lines_are_no_persons_though_they_move_some_and_commit_the_rest(w):
    r = older_files(w, {"one.txt": "a b", "two.txt": "m n"})
    agent = r.agent()
    agent.say("Add the block")
    agent.write(r.path / "one.txt", lines("a v w x y z b"))
    agent._open_turn = False  # as after Esc
    r.write("one.txt", lines("a x y z b"))
    r.write("two.txt", lines("m v w n"))
    r.git("commit", "-qm", "Half of the move", "one.txt")
    r.prov("settle")
    r.commit()
    assert set(statuses(r, "two.txt")) <= {"Add the block", "unknown"}


@pytest.mark.parametrize("renamed", [False, True])
def test_a_revert_gives_a_repeated_line_the_origin_that_it_had_before(w, renamed):
    r = w.repo(install=False)
    start = "".join(f"setting_{number} = read_from_the_environment({number})\n" for number in range(9))
    r.write("old.py", start + "return None\n")
    r.commit()
    r.install()
    end = "return None\ncheck_the_settings(setting_0)\n"
    r.write("old.py", start + end)
    added = "fallback = read_the_default_setting()\nreturn None\nreport_the_fallback(fallback)\n"
    agent_writes(r, "Add a fallback", "old.py", start + added + end)
    name = "new.py" if renamed else "old.py"
    r.git("mv", "old.py", name, check=False)
    r.commit()
    before = answers(r, name)
    r.git("revert", "--no-edit", "HEAD")
    assert answers(r, "old.py")[-1] == ("return None", "unknown")
    r.git("revert", "--no-edit", "HEAD")
    assert answers(r, name) == before
