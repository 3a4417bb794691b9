"""The work that is timed on a generated repository. Each part yields (row, cost), and checks the answers it times."""

import sys
import time

from measure import Failed, median, repeat, rounds
from repos import FETCHES, TOPIC, VOCABULARY
from tools import TimedAgent
from world import Repo

ASKED = "Task "  # how each generated prompt starts


def python_start(tool):
    return repeat(lambda: tool.run(sys.executable, "-I", "-S", "-c", "pass"), 15)


def line_of(tool, function):
    return tool.repo.read("app.py").partition(f"def {function}(")[0].count("\n") + 1


def saying(tool, cost, *words):
    if not cost.cut and not any(word in tool.launcher.output() for word in words):
        raise Failed(f"its answer lacks {words[0]!r}: {tool.launcher.output()[:200]}")
    return cost


def clone(tool, source):
    """A clone with an origin of its own. Both have all the objects, so the notes' transfer is not part of a fetch."""
    outside = tool.repo
    outside.git("clone", "-q", "--bare", str(source), "origin.git")
    outside.git("clone", "-q", "origin.git", "project")
    repo = Repo(tool.world, outside.path / "project")
    repo.git("config", "gc.auto", "0")
    time.sleep(1)  # git reads a file again for as long as it is no older than the index
    repo.git("update-index", "--refresh", "--force-write-index")
    tool.enter(repo)


def index(tool, source, updates):
    """With `updates`, the last notes arrive by later fetches."""
    rows = ["first index", *(f"update after a fetch of {count} notes" for count in FETCHES if updates)]
    for number, row in enumerate(rows if tool.notes else (), 1):
        tip = tool.repo.git("-C", str(source), "rev-parse", f"refs/bench/{tool.name}~{len(rows) - number}")
        if cost := tool.receive(tool.world.root / "origin.git", tip):
            yield row, cost
            if cost.cut:
                tool.log = tool.search = None  # they would answer from part of the notes


def hooks(tool):
    agents = [TimedAgent(tool) for _ in rounds(5, 0.5)]
    agent, turns, names = agents[-1], [], (f"edit{n}" for n in range(1000))

    def turn():
        agent.ask("the benchmark")
        for _ in range(3):
            agent.insert(next(names), before="edit0", file="edited.py")
        agent.stop()

    for _ in rounds(7, 2):
        turns.append(agent.wait(turn))
        tool.idle()
    yield "turn", median(turns)
    if turns[0].cut:
        return
    agent.ask("the shell")
    yield "read-only shell command", repeat(lambda: agent.wait(lambda: agent.bash("grep -n def edited.py | head -3")))
    yield "shell command", repeat(lambda: agent.wait(lambda: agent.bash("echo 1 >> log.txt")), 9, 1.5)
    if tool.name == "prov":
        yield "git status", repeat(lambda: tool.bare_git("--no-optional-locks", "status", "--porcelain"), 9, 1)
        for _ in range(3):
            with agent.as_subagent(agent.spawn("Look around")):
                agent._fire("SubagentStop")
            agent.bash("ls missing")
    agent.stop()
    events = {}
    for each in agents:
        each._fire("SessionEnd", reason="other")
        tool.idle()
        for event, name, cost in each.costs:
            if cost.seconds and (name in (None, "Edit") or "Failure" in event):
                events.setdefault(f"hook {event}" + ", Edit" * (name == "Edit"), []).append(cost)
    yield from ((row, median(costs)) for row, costs in events.items())
    committed(tool)


def committed(tool):
    tool.bare_git("add", "-A")
    tool.idle()
    return tool.run("git", "commit", "-qm", "Change"), tool.idle()


def commit(tool):
    """Pairs of commits of one new file: an agent's with the tool, and a person's without it."""
    samples = []
    for n in rounds(11, 3):
        tool.repo.person_adds(f"plain{n}", file=f"plain{n}.py")
        tool.bare_git("add", f"plain{n}.py")
        plain = tool.bare_git("commit", "-qm", "Change")
        TimedAgent(tool).adds(f"noted{n}", file=f"noted{n}.py")
        cost, after = committed(tool)
        samples.append((plain, cost._replace(seconds=cost.seconds - plain.seconds), after))
    rows = ("git commit", "added to git commit", "note ready after a commit")
    yield from zip(rows[: 3 if tool.notes else 2], map(median, zip(*samples, strict=True)), strict=False)
    if tool.notes and not tool.repo.git("notes", "--ref", tool.notes, "list", "HEAD", check=False):
        raise Failed("the commit got no note")


def rebase(tool):
    """With the tool first: git-ai reads the reflog, where a rebase that it was not told of would mislead it."""
    for count in (TOPIC, TOPIC // 10) if tool.name == "prov" else (TOPIC,):
        tip = f"origin/topic~{TOPIC - count}"
        tool.run("git", "checkout", "-qB", "topic", tip)
        tool.idle()
        later = f"{int(time.time()) + count} +0000"  # so that no two rebases make the same commits
        cost, after = tool.run("git", "rebase", "-q", "main", GIT_COMMITTER_DATE=later), tool.idle()
        if cost.cut:
            tool.bare_git("rebase", "--quit")
        elif tool.notes:
            noted = set(tool.repo.git("notes", "--ref", tool.notes, "list").split())
            if missing := set(tool.repo.git("rev-list", "main..").split()) - noted:
                raise Failed(f"{len(missing)} of {count} rebased commits have no note")
            yield f"notes ready after a rebase of {count}", after
        tool.bare_git("checkout", "-qf", "--detach", tip)
        plain = tool.bare_git("rebase", "-q", "main")
        tool.bare_git("checkout", "-q", "main")
        yield f"git rebase of {count}", plain
        yield f"added to a rebase of {count}, per commit", cost._replace(seconds=(cost.seconds - plain.seconds) / count)


def queries(tool):
    line = line_of(tool, "asked")
    asks = {
        "log FILE:LINE": tool.log and (lambda: saying(tool, tool.log("app.py", line), ASKED, "claude")),
        "blame": tool.blame and (lambda: saying(tool, tool.blame("app.py"), "claude", ASKED)),
    }
    asks = {row: ask for row, ask in asks.items() if ask}
    if tool.name != "prov":  # no peer keeps its answers, so one figure stands for cold and warm
        for row, ask in asks.items():
            cost = repeat(ask, 5)
            yield from ((f"{row}, {state}", cost) for state in ("cold", "warm", "after a commit"))
    else:
        yield "git blame -L", repeat(lambda: tool.bare_git("blame", f"-L{line},{line}", "app.py"), 5, 1)
        yield "git blame", repeat(lambda: tool.bare_git("blame", "app.py"), 5, 1)
        for row, ask in asks.items():
            yield f"{row}, cold", repeat(lambda ask=ask: tool.forget() or ask(), 5, 1)
            yield f"{row}, warm", repeat(ask)
        for kind, (row, ask) in enumerate(asks.items()):
            costs = []
            for n in range(3):
                ask()
                TimedAgent(tool).adds(f"later{kind}{n}", before="asked")
                committed(tool)
                line = line_of(tool, "asked")
                costs.append(ask())
            yield f"{row}, after a commit", median(costs)
    if tool.search:
        yield from _searches(tool)


def _searches(tool):
    def search(words):
        return saying(tool, tool.search(words), ASKED)

    if tool.name == "prov":
        yield "search, the first", search(VOCABULARY[1000])
    for row, word in {"common": VOCABULARY[0], "rare": VOCABULARY[1000]}.items():
        yield f"search, a {row} word", repeat(lambda word=word: search(word))
    if tool.name == "prov":
        question = "why does the {} of a {} need {} and {}".format(*(VOCABULARY[rank] for rank in (0, 10, 100, 1000)))
        yield "search, a question", repeat(lambda: search(question))
        TimedAgent(tool).adds("searched", before="asked")
        committed(tool)
        yield "search, after a commit", search(VOCABULARY[1000])


def note_size(tool):
    """Bytes for each attributed line, apart from the turn's words, in a commit of five edits and 180 lines."""
    agent = TimedAgent(tool)
    prompt = agent.ask("twenty functions")
    for n in range(5):
        text = "".join(tool.world.function(f"sized{n}{k}", prompt) for k in range(4))
        agent.write(tool.repo.path / f"sized{n}.py", text)
    agent.stop()
    committed(tool)
    size = len(tool.repo.git("notes", "--ref", tool.notes, "show").encode())
    return (size - len(prompt) * (tool.name != "git-ai")) / 180


PARTS = {"queries": queries, "hooks": hooks, "commit": commit, "rebase": rebase}
