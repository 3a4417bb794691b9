"""`prov mcp`, as the SDK's client sees it over stdio."""

import asyncio
import json
import time

import pytest
from mcp import Client, StdioServerParameters
from world import Repo

from prov.mcp.size import SIZE

pytestmark = pytest.mark.slow


class Tools:
    def __init__(self, client):
        self.client = client

    async def __call__(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        assert len(result.content[0].text) <= SIZE
        return result.structured_content

    async def error(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert result.is_error, result.content
        return result.content[0].text


def serve(repo, story):
    async def run():
        server = StdioServerParameters(command=str(repo.world.prov), args=["mcp"], env=repo.world.env, cwd=repo.path)
        async with Client(server) as client:
            await story(Tools(client))

    asyncio.run(run())


def test_the_tools_answer_as_the_commands_do(w):
    repo = w.repo()
    repo.git("switch", "-qc", "42-retry")
    agent = repo.agent().adds("retry", before="load")
    repo.commit()
    repo.person_changes("retry")
    repo.commit()

    async def story(call):
        tools = (await call.client.list_tools()).tools
        assert {tool.name for tool in tools} == {"why", "history", "search", "context", "sessions"}
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
        [row] = (await call("why", path="app.py", line=1))["lines"]
        assert row == json.loads(repo.prov("log", "app.py:1", "--json"))["lines"][0] | {"end": 1}
        rows = (await call("why", path=str(repo.path / "app.py"), symbol="retry"))["lines"]
        spans = [(row["line"], row["end"], row["status"]) for row in rows]
        assert spans == [(1, 1, "agent"), (2, 2, "edited"), (3, 7, "agent")]
        assert json.dumps(rows).count(f'"prompt": "{agent.prompt}"') == 1
        assert rows == (await call("why", path="app.py", line=1, end_line=7))["lines"]
        assert (await call("why", path="app.py", line=2, rev="HEAD~"))["lines"][0]["status"] == "agent"
        assert (await call("why", path="app.py", line=30, end_line=10**8))["counts"] == {"unknown": 7}
        assert (await call("why", path="app.py"))["counts"] == {"agent": 8, "edited": 1, "unknown": 27}
        versions = (await call("history", path="app.py", line=2))["history"]
        assert [version["what"] for version in versions] == ["changed", "wrote"]
        [turn] = (await call("history", path="app.py"))["history"]
        assert (turn["origin"]["prompt"], turn["ranges"], turn["edited"]) == (agent.prompt, [[1, 9]], 1)
        assert (await call("search", query="retry"))["hits"][0]["prompt"] == agent.prompt
        assert (await call("search", query="retry", path="docs"))["hits"] == []
        assert await call("context") == json.loads(repo.prov("context", "--json"))
        assert (await call("sessions", live=True))["sessions"][0]["files"] == ["app.py"]

    serve(repo, story)


@pytest.mark.parametrize("init", [[], ["--ref-format=reftable"]])
def test_answers_are_fresh(w, init):
    repo = w.repo("project", *init)

    async def story(call):
        async def first_line():
            [row] = (await call("why", path="app.py", line=1))["lines"]
            for _ in range(2):  # until the server trusts what it has
                time.sleep(0.06)
                assert (await call("why", path="app.py", line=1))["lines"] == [row]
            return row["origin"] and row["origin"]["prompt"], row["commit"]

        start = repo.git("rev-parse", "HEAD")
        assert await first_line() == (None, start)
        repo.git("switch", "-qc", "deep/er/branch")
        prompt = repo.agent().adds("retry", before="load").prompt
        assert await first_line() == (prompt, None)
        for flags in ([], ["--amend", "-m", "Again"]):
            repo.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "Retry", *flags)
            assert await first_line() == (prompt, repo.git("rev-parse", "HEAD"))
        head = repo.git("rev-parse", "HEAD")
        repo.git("pack-refs", "--all")
        repo.git("update-ref", "refs/heads/deep/er/branch", start)
        assert (await first_line())[1] is None
        repo.git("reset", "-q", head)
        (repo.path / ".git/prov/index.db").unlink()
        assert await first_line() == (prompt, head)
        assert (await call("context"))["issue"] is None
        repo.prov("claim", "7")
        assert (await call("context"))["issue"]["number"] == 7
        await first_line()
        repo.git("config", "--global", "remote.origin.url", "git@github.com:acme/shop.git")
        assert (await call("context"))["issue"]["url"] == "https://github.com/acme/shop/issues/7"
        repo.prov("uninstall", "--purge")
        assert await first_line() == (None, head)

    serve(repo, story)


def test_results_are_bounded_and_hold_nothing_private(w):
    repo = w.repo()
    agent = repo.agent()
    for number in range(25):
        agent.say(f"Step {number} of the plan: " + "and so on " * 1000)
        agent.insert(f"step{number}")
        agent.stop("Very well. " * 500)
    agent.say("Prepare for Wombat\n# prov:private")
    agent.insert("hidden", file="hidden.py")
    agent.say("Now carry on with the rest of the work that we had planned")
    agent.think("Wombat needs this too.")
    agent.insert("later", file="later.py")
    agent.stop("Wombat is ready.")

    async def story(call):
        for _ in ("uncommitted", "committed"):
            for name, arguments in [
                *(
                    (tool, {"path": file, "line": 1})
                    for tool in ("why", "history")
                    for file in ("hidden.py", "later.py")
                ),
                ("search", {"query": "Wombat"}),
                ("search", {"query": "carry"}),
                ("context", {}),
                ("sessions", {}),
            ]:
                assert "Wombat" not in json.dumps(await call(name, **arguments))
            repo.commit("--allow-empty")
        assert (await call("why", path="hidden.py", line=1))["lines"][0]["status"] == "unknown"
        assert len((await call("search", query="carry"))["hits"]) == 1
        answer = await call("why", path="app.py")
        assert len(answer["lines"]) + answer.get("omitted", 0) == 25
        answer = await call("context", limit=50)
        assert len(answer["turns"]) + answer["omitted"] == 26
        assert answer["turns"][0]["prompt"].startswith("Step 0") and answer["turns"][-1]["prompt"].startswith("Now")
        assert (await call("search", query="plan", limit=50))["omitted"]

    serve(repo, story)


def test_bad_requests_are_clear_tool_errors(w):
    repo, outside = w.repo(), w.repo("outside")
    (repo.path / "link.py").symlink_to(outside.path / "app.py")

    async def story(call):
        for path in ("../outside/app.py", str(outside.path / "app.py"), "link.py", "../format.py"):
            assert "outside the repository" in await call.error("why", path=path, line=1)
        for arguments, words in [
            ({"path": ".git/config"}, "git's own files"),
            ({"path": "a\0b"}, "NUL"),
            ({"path": "missing.py"}, "no file missing.py"),
            ({"path": "."}, "folder"),
            ({"line": 999}, "has 27 lines"),
            ({"line": 0}, "greater than or equal to 1"),
            ({"line": 5, "end_line": 2}, "later `end_line`"),
            ({"symbol": "prise"}, "price"),
            ({"deleted": True, "line": 1}, "takes a whole file"),
            ({"text": "price"}, "needs `deleted`"),
            ({"path": "missing.py", "deleted": True}, "never was"),
            ({"rev": "--all"}, "no commit named"),
        ]:
            assert words in await call.error("why", **{"path": "app.py"} | arguments)
        assert "words to search" in await call.error("search", query='"*')
        assert (await call("why", path="app.py", line=1))["lines"][0]["status"] == "unknown"

    serve(repo, story)


def test_it_starts_outside_a_repository(w):
    folder = Repo(w, w.root / "empty")
    folder.path.mkdir()

    async def story(call):
        assert "not inside a git working tree" in await call.error("context")
        folder.git("init", "-q")
        assert (await call("context"))["branch"] == "main"

    serve(folder, story)
