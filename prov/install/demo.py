"""The story that `prov demo` plays. Only the conversation is scripted: hooks, commits and answers are the real ones."""

from collections.abc import Callable, Iterator

from prov.install import settings
from prov.install.stage import IMITATED, ScriptedAgent, Stage

Narrator = Callable[[str, str], None]  # (who, what)

_FILE = "client.py"
_FIRST = """\
from urllib.error import HTTPError
from urllib.request import urlopen


def fetch(url):
    return urlopen(url).read()
"""
_RETRIES = """\
    for attempt in range(4):
        try:
            return urlopen(url).read()
        except HTTPError as error:
            if error.code < 500 or attempt == 3:
                raise
            time.sleep(0.5 * 2**attempt)
"""
_TIMEOUT = f"sed -i.bak 's/urlopen(url)/urlopen(url, timeout=10)/' {_FILE} && rm {_FILE}.bak"


def play(stage: Stage, tell: Narrator) -> None:
    file = stage.root / _FILE
    stage.prov("install", "--agent", IMITATED.name)
    tell("shell", f"prov install --agent {IMITATED.name}")
    file.write_text(_FIRST)
    stage.commit("Add the billing client")
    stage.git("switch", "-qc", "retries")
    installed = stage.root / IMITATED.personal_file
    agent = ScriptedAgent(stage, IMITATED, settings.hooks(IMITATED, str(installed), installed.read_text()))

    def turn(prompt: str, thought: str, act: Callable[[], object], answer: str) -> None:
        tell("you", prompt)
        agent.ask(prompt)
        agent.think(thought)
        act()
        agent.answer(answer)
        tell("agent", answer)

    def add_retries() -> None:
        agent.edit(_FILE, "from urllib.error", "import time\nfrom urllib.error")
        agent.edit(_FILE, "    return urlopen(url).read()\n", _RETRIES)

    turn(
        "The nightly export dies whenever the billing API returns a 503. Make fetch retry.",
        "A 4xx means that our request is wrong, so only a 5xx is worth retrying. The wait should double each time, "
        "to give a struggling server room.",
        add_retries,
        "fetch now tries four times on a 5xx, backing off. It can still hang on a silent connection: shall I add a "
        "10-second timeout?",
    )
    turn(
        "yes",
        "urlopen waits for ever by default, and a retry is no help to a call that never returns.",
        lambda: agent.shell(_TIMEOUT),
        "Added the timeout, with sed.",
    )
    text = file.read_text().replace("0.5 * 2", "1.5 * 2")
    file.write_text(text.replace("def fetch(url):\n", 'def fetch(url):\n    """Download one billing report."""\n'))
    tell("editor", "You lengthen the wait by hand, and add a docstring.")
    stage.commit("Retry failed billing requests")
    stage.git("switch", "-q", "main")
    file.write_text(_FIRST.replace("import urlopen\n", 'import urlopen\n\nAPI = "https://billing.example.com"\n'))
    stage.commit("Name the API's address")
    stage.git("rebase", "-q", "main", "retries")
    tell("shell", "git commit, and git rebase onto a main that has moved")


def queries(stage: Stage) -> Iterator[list[str]]:
    """The arguments of the commands that the demo ends with."""
    lines = (stage.root / _FILE).read_text().splitlines()
    for words in ("error.code", "timeout="):
        number = next(number for number, line in enumerate(lines, 1) if words in line)
        yield ["log", f"{_FILE}:{number}"]
    yield ["blame", _FILE]
    yield ["search", "struggling", "server"]
