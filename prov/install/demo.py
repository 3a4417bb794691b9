"""The story that `prov demo` plays. Only the conversation is scripted: hooks, commits and answers are the real ones."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prov.install import settings
from prov.install.stage import IMITATED, ScriptedAgent, Stage

Narrator = Callable[[str, str], None]  # (who, what)

_FILE = "client.py"
_FIRST = """\
# Billing

from urllib.error import HTTPError
from urllib.request import urlopen

REPORT_CACHE = {}


def fetch(url):
    return urlopen(url).read()


def cached_report(month, url):
    if month not in REPORT_CACHE:
        REPORT_CACHE[month] = fetch(url)
    return REPORT_CACHE[month]
"""
_RETRIES = """\
    for attempt in range(1, MAX_ATTEMPTS + 1):
        try:
            return urlopen(url).read()
        except HTTPError as error:
            if error.code < 500 or attempt == MAX_ATTEMPTS:
                raise
            sleep(0.5 * 2**attempt)
"""
_TIMEOUT = f"sed -i.bak 's/urlopen(url)/urlopen(url, timeout=10)/' {_FILE} && rm {_FILE}.bak"


def play(stage: Stage, tell: Narrator) -> Iterator[list[str]]:
    """Play the story. Returns the arguments of the commands that the demo ends with."""
    file = stage.root / _FILE
    stage.prov("install", "--agent", IMITATED.name)
    tell("shell", f"prov install --agent {IMITATED.name}")
    file.write_text(_FIRST)
    stage.commit("Add the billing client")
    stage.git("switch", "-qc", "retries")
    installed = stage.root / IMITATED.personal_file
    agent = ScriptedAgent(stage, IMITATED, settings.hooks(IMITATED, str(installed), installed.read_text()))
    _converse(agent, tell)

    text = file.read_text().replace("0.5 * 2", "1.5 * 2")
    file.write_text(text.replace("def fetch(url):\n", 'def fetch(url):\n    """Download one billing report."""\n'))
    tell("editor", "You lengthen the wait by hand, and add a docstring.")
    stage.commit("Retry failed billing requests")
    stage.git("switch", "-q", "main")
    file.write_text(_FIRST.replace("# Billing", "# The client of the billing API"))
    stage.commit("Say what the module is")
    stage.git("rebase", "-q", "main", "retries")
    tell("shell", "git commit, and git rebase onto a main that has moved")

    stage.prov("settle")
    agent.delete_transcript()  # or else the answers would offer to resume a conversation that no agent has had
    return _queries(file.read_text().splitlines(), agent.id)


def _converse(agent: ScriptedAgent, tell: Narrator) -> None:
    """The reason for a line is given one turn before the line is written."""

    @contextmanager
    def turn(prompt: str, answer: str) -> Iterator[None]:
        tell("you", prompt)
        agent.ask(prompt)
        yield
        agent.answer(answer)
        tell("agent", answer)

    with turn(
        "Read client.py, but change nothing yet.\n\n"
        "The billing API locks our key after 5 failed requests, so we must never make more than 4 attempts.",
        "Understood. Today fetch gives up at the first error.",
    ):
        agent.shell(f"cat {_FILE}")
    with turn("Make fetch retry: the nightly export dies on a 503.", "fetch now retries, and backs off."):
        agent.edit(_FILE, "import urlopen\n\n", "import urlopen\n\nMAX_ATTEMPTS = 4\n")
        agent.think("An HTTPError below 500 means that our request is wrong, so only a 5xx is worth retrying.")
        agent.edit(_FILE, "    return urlopen(url).read()\n", _RETRIES)
        agent.edit(_FILE, "from urllib.error", "from time import sleep\nfrom urllib.error")
    with turn("Can fetch hang?", "It can, on a silent connection. Shall I add a 10-second timeout?"):
        pass
    with turn("yes", "Added the timeout, with sed."):
        agent.think("urlopen has no timeout by default, and a retry is no help to a call that never returns.")
        agent.shell(_TIMEOUT)
    with turn(
        "Delete cached_report: it served one customer's report to another. Never bring it back.",
        "It is gone, and so is its dictionary.",
    ):
        agent.edit(_FILE, _FIRST[_FIRST.index("\n\ndef cached_report") :], "")
        agent.edit(_FILE, "REPORT_CACHE = {}\n", "")


def _queries(lines: list[str], session: str) -> Iterator[list[str]]:
    number = next(number for number, line in enumerate(lines, 1) if line.startswith("MAX_ATTEMPTS"))
    yield ["why", f"{_FILE}:{number}"]
    yield ["why", f"{_FILE}::cached_report"]
    yield ["search", "why is there a timeout on requests?", "--limit=1"]
    yield ["blame", _FILE]
    yield ["show", session[:8]]
