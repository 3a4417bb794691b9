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
