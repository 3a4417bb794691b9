"""prov's other commands, and the calls of its three servers, on a generated repository."""

import asyncio
import re
import subprocess
import time
import urllib.request
from pathlib import Path

import servers
from mcp import Client, StdioServerParameters
from measure import Cost, Failed, peak, repeat
from repos import VOCABULARY
from tools import TimedAgent
from work import committed, line_of

from prov.cli import commands as modules

_ELSEWHERE = {"log", "blame", "search", "fetch", "serve", "mcp", "lsp"}
_READS = """--help; status; doctor; show; log app.py; log app.py:{line} --history; log app.py::asked; annotate; context
    handoff; sessions; conflicts; pr origin/main~..origin/topic; pr-timeline --base origin/main --head origin/topic
    stats HEAD~100..; export HEAD~100..; trailer .git/COMMIT_EDITMSG; completion bash; settle; notes-resolve"""
_WRITES = """claim 42; claim --clear; install-github-workflow --source git-prov; demo; backfill --yes; repair; gc
    install --enable-push origin; push; mark-private HEAD; redact-history -F {secret}; reindex; uninstall"""


def _turn(tool):
    """A recorded turn on top of the generated history, which adds the function `deep`. Returns its prompt."""
    prompt = TimedAgent(tool).adds("deep", before="asked").prompt
    committed(tool)
    return prompt


def commands(tool):
    """Those that read are timed warm. The others run once, and the last of them removes prov."""
    reads, writes = ([each.split() for each in re.split("[;\n]", text)] for text in (_READS, _WRITES))
    names = {path.stem.replace("_", "-") for path in Path(modules.__path__[0]).glob("[a-z]*.py")}
    if untimed := names - _ELSEWHERE - {words[0] for words in reads + writes}:
        raise Failed(f"add {', '.join(untimed)} to the commands in {__file__}")
    agent = TimedAgent(tool)
    agent.say("Use the password swordfish")
    agent.insert("secret", file="secret.py")
    agent.stop()
    committed(tool)
    values = {"line": line_of(tool, "asked"), "secret": "swordfish"}
    diff = tool.repo.git("show").encode() + b"\n"
    for words in reads + writes:
        args = [word.format(**values) for word in words]
        if words == ["push"]:
            tool.bare_git("push", "-q", "origin", "main")
        if tool.hurried and words[0] in ("redact-history", "reindex"):
            continue
        cost = tool.own(*args, stdin=diff) + tool.idle()
        if words in reads:
            cost = repeat(lambda args=args: tool.own(*args, stdin=diff), 3, 0.1)
        yield "prov " + " ".join(words).format(line="LINE", secret="WORD"), cost


async def _watched(requests):
    """The rows of a coroutine that runs a server, with that server's peak memory."""
    children = Path("/proc/thread-self/children")
    others, task, most = children.read_text().split(), asyncio.ensure_future(requests), 0
    while not task.done():
        for pid in set(children.read_text().split()) - set(others):
            try:
                most = max(most, peak(pid))
            except (OSError, IndexError):
                pass  # it has ended
        await asyncio.sleep(0.05)
    return [(row, Cost(sorted(times)[len(times) // 2] / 1000, most)) for row, times in task.result().items()]


async def _other_tools(repo, line):
    calls = {
        "history": {"path": "app.py", "line": line},
        "search": {"query": VOCABULARY[0]},
        "context": {},
        "sessions": {},
    }
    server = StdioServerParameters(command=str(repo.world.prov), args=["mcp"], env=repo.world.env, cwd=repo.path)
    async with Client(server) as client:
        return {
            f"MCP {call[0]}": await servers.timed(lambda call=call: client.call_tool(*call), "is_error=False", 3)
            for call in calls.items()
        }


def _pages(tool, line):
    session = re.search(r'"session": ?"(.*?)"', tool.repo.prov("log", f"app.py:{line}", "--json"))[1]
    pages = [
        "file/app.py",
        f"why/app.py?line={line}",
        "folder/lib",
        f"search?q={VOCABULARY[0]}",
        "commit",
        "commit/HEAD",
    ]
    argv = [tool.program, "serve", "--port", "0", "--no-open"]
    with subprocess.Popen(argv, cwd=tool.repo.path, env=tool.world.env, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, secret = re.search(r"(http://127\.0\.0\.1:\d+/)(\S+)", server.stdout.readline()).groups()
            client = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
            client.open(f"{address}commit{secret}").close()

            def get(page):
                start = time.perf_counter()
                with client.open(address + page) as answer:
                    answer.read()
                return Cost(time.perf_counter() - start, peak(server.pid))

            for page in [*pages, "conversation", f"conversation/{session}", ""]:
                name = page.partition("?")[0].replace(session, "ID")
                get(page)
                yield f"page /{name}", repeat(lambda page=page: get(page), 5, 0.3)
        finally:
            server.terminate()


def calls(tool):
    prompt = _turn(tool)
    line = line_of(tool, "deep")
    for requests in (servers.mcp, servers.lsp):
        yield from asyncio.run(_watched(requests(tool.repo, line, prompt)))
    yield from asyncio.run(_watched(_other_tools(tool.repo, line)))
    yield from _pages(tool, line)
