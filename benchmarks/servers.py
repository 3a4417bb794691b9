"""Times a warm MCP `why`, a warm LSP hover and the hooks that serve agents. Run: python benchmarks/servers.py

The file has about 6,300 lines and 1,000 revisions. Each request is a round trip from the library's own client.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lsprotocol import types
from mcp import Client, StdioServerParameters
from pygls.lsp.client import LanguageClient

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from world import World  # noqa: E402

from prov.install import agents  # noqa: E402
from prov.install.agents import AGENTS, Invocation  # noqa: E402
from prov.store.state import BOOT  # noqa: E402

GOAL = 10  # milliseconds


def add_history(repo, functions=700, commits=1000):
    world, stream = repo.world, []
    body = [world.function(f"old{n}") for n in range(functions)]
    for n in range(commits):
        body[world.random.randrange(1, functions)] = world.function(f"new{n}")
        files = {"app.py": "".join(body) + repo.read("app.py")}
        if n == 0:
            files |= {f"lib/{k // 40}/m{k}.txt": world.statement() for k in range(1000)}
        stream.append(f"commit refs/heads/main\ncommitter Dev <dev@example.com> {1700000000 + n} +0000\ndata 1\nc\n")
        stream.append("from refs/heads/main^0\n" if n == 0 else "")
        stream += [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
    argv = ["git", "fast-import", "--quiet"]
    subprocess.run(argv, input="".join(stream), text=True, cwd=repo.path, env=world.env, check=True)
    repo.git("reset", "-q", "--hard")


async def timed(request, expected="", runs=200):
    """Milliseconds for each run, after two that warm up."""
    samples = []
    for _ in range(runs + 2):
        start = time.perf_counter()
        answer = await request()
        samples.append((time.perf_counter() - start) * 1000)
        assert expected in str(answer), answer
    return samples[2:]


async def mcp(repo, line, prompt):
    server = StdioServerParameters(command=str(repo.world.prov), args=["mcp"], env=repo.world.env, cwd=repo.path)
    async with Client(server) as client:

        def why(**place):
            return lambda: client.call_tool("why", {"path": "app.py", **place})

        return {
            "MCP why, an agent's line": await timed(why(line=line), prompt),
            "MCP why, an old line": await timed(why(line=2), "unknown"),
            "MCP why, a symbol": await timed(why(symbol="deep"), prompt),
        }


async def lsp(repo, line, prompt):
    client, document = LanguageClient("benchmark", "1"), types.TextDocumentIdentifier((repo.path / "app.py").as_uri())
    await client.start_io(str(repo.world.prov), "lsp", env=repo.world.env)
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))

    def hold(text):
        item = types.TextDocumentItem(document.uri, "python", 0, text)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def hover():
        return client.text_document_hover_async(types.HoverParams(document, types.Position(line - 1, 0)))

    def lenses():
        return client.text_document_code_lens_async(types.CodeLensParams(document))

    hold(repo.read("app.py"))
    rows = {"LSP hover": await timed(hover, prompt), "code lenses": await timed(lenses, prompt, 10)}
    hold(repo.read("app.py") + "typed = just_now\n")
    rows["LSP hover, unsaved buffer"] = await timed(hover, prompt, 50)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return rows


async def hooks(repo, prompt):
    plugin = ROOT / "plugins/prov"
    env = repo.world.env | {"CLAUDE_PLUGIN_ROOT": str(plugin), "CLAUDE_PLUGIN_DATA": str(repo.world.root)}
    groups = json.loads((plugin / "hooks/hooks.json").read_text())["hooks"]

    def hook(event, installed):
        own = agents.command(AGENTS["claude"], Invocation(BOOT, adopts=False), event)
        command = own if installed else groups[event][0]["hooks"][0]["command"]
        payload = json.dumps({"hook_event_name": event, "session_id": command, "cwd": str(repo.path), "agent_id": ""})

        async def run():
            return subprocess.run(command, shell=True, input=payload, env=env, text=True, stdout=subprocess.PIPE).stdout

        return run

    rows = {"session start, no issue": await timed(hook("SessionStart", True), runs=20)}
    repo.git("switch", "-qc", "42-deep")
    repo.git("branch", "-f", "main", "HEAD~")
    rows["session start, with context"] = await timed(hook("SessionStart", True), "issue", 10)
    assert prompt in await hook("SessionStart", False)()
    await asyncio.sleep(1)  # for the settle that the plugin starts
    rows["an idle hook, installed"] = await timed(hook("SubagentStart", True), runs=20)
    rows["an idle hook, from the plugin"] = await timed(hook("SubagentStart", False), runs=20)
    return rows


async def main():
    async def python():
        subprocess.run([sys.executable, "-I", "-S", "-c", "pass"])

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
        repo = World(Path(root).resolve(), Path(sys.executable).parent / "prov").repo(install=False)
        add_history(repo)
        repo.install()
        repo.git("remote", "add", "origin", "git@github.com:example/shop.git")  # never contacted; it gives links
        repo.prov("claim", "42")
        prompt = repo.agent().adds("deep").prompt
        repo.commit()
        repo.prov("claim", "--clear")
        line = repo.read("app.py").partition("def deep(")[0].count("\n") + 1
        rows = {"Python start": await timed(python, runs=30)}
        rows |= await mcp(repo, line, prompt) | await lsp(repo, line, prompt) | await hooks(repo, prompt)
    medians = {name: statistics.median(samples) for name, samples in rows.items()}
    print(f"{'':32}{'min ms':>8}{'median':>8}  Python starts")
    for name, median in medians.items():
        print(f"{name:32}{min(rows[name]):8.1f}{median:8.1f}{median / medians['Python start']:8.2f}")
    slow = [name for name, median in medians.items() if median > GOAL and (name[:3] == "MCP" or name == "LSP hover")]
    print(f"over {GOAL} ms: {'; '.join(slow)}" if slow else f"warm requests are within {GOAL} ms")
    return 1 if slow else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
