"""Every face gives the same title and reasons for the same line, and none gives narration."""

import asyncio
import json
import re
from html import unescape

import pytest
import test_lsp
import test_mcp
from test_web import serve, text_of  # noqa: F401 - `serve` is a fixture

from prov.cli.browser import Browser
from prov.git.repo import Repo
from prov.query.engine import Engine

pytestmark = pytest.mark.slow

TITLE = "Harden the client"
PLAN = f"Implement the following plan:\n\n# {TITLE}\n\n" + "Tidy each module as the style guide asks.\n" * 40
WARNING = "The supplier's API bans us if a fetch attempt comes within 7 seconds of the last"
CLOSING = "I chose to sleep inside the fetch loop because the gateway would otherwise drop the calls."
NEAR_TOP = "The tenant_cache is keyed by tenant, because a shared one leaked tokens between customers."
ELSEWHERE = "We send upload_chunks of 4 MB, since the proxy drops larger requests."
NARRATION = "Now let me add the fetch loop."
LOOP = "def fetch(url):\n    for attempt in range(2):\n        time.sleep(7)\n"
NOTHING = "Nothing else that was said explains this."


def flat(text):
    return " ".join(text.split())


def unfolded(html):
    """A page's text, without what is folded away as the agent's steps."""
    return text_of(re.sub('(?s)<details class="steps">.*?</details>', "", html))


def run_json(repo, *args):
    return json.loads(repo.prov(*args, "--json"))


def annotate(repo, flags=""):
    return repo.run("sh", "-c", f'git show | "$0" annotate {flags}', str(repo.world.prov)).stdout


def in_editor(repo, file, row):
    """The hover on a row, and the titles of the lenses and hints."""
    found = {}

    async def story(editor):
        editor.open(repo.path / file, repo.read(file))
        found["hover"] = await editor.hover(row)
        found["lenses"] = [lens.title for lens in (await editor.lenses()).values()]
        found["hints"] = list((await editor.hints()).values())

    test_lsp.edit(repo, story)
    return found


def ask_mcp(repo, *questions):
    answers = []

    async def story(call):
        for tool, arguments in questions:
            answers.append(await call(tool, **arguments))

    test_mcp.serve(repo, story)
    return answers


def in_browser(repo):
    """The row at which `prov show -i` opens, and the pane below it."""

    async def run():
        app = Browser(Engine(Repo.open(str(repo.path))), repo.git("rev-parse", "HEAD"))
        async with app.run_test(size=(100, 30)) as pilot:
            await pilot.pause()
            return f"{app.list.highlighted_option.prompt}\n{app.whole.render()}"

    return asyncio.run(run())


def screens(repo, server, file, line):
    """What a person reads of a line of HEAD, by face."""
    site = repo.world.root / "site"
    repo.prov("pr", "HEAD~..", "--html", str(site))
    texts = {
        "log": repo.prov("log", f"{file}:{line}"),
        "show": repo.prov("show"),
        "annotate": annotate(repo),
        "comment": unescape(repo.prov("pr", "HEAD~..")).replace("`", ""),
        "site": unfolded((site / "index.html").read_text()),
        "line's page": unfolded(server.get(f"/why/{file}?line={line}")[1]),
        "commit's page": unfolded(server.get("/commit/HEAD")[1]),
    }
    return {face: flat(text) for face, text in texts.items()}


def test_every_face_has_the_same_title_and_reasons(w, serve):  # noqa: F811
    repo = w.repo()
    agent = repo.agent()
    agent.say(WARNING)
    agent.stop("Understood.")
    agent.say(PLAN)
    agent.think(NARRATION)
    agent.write(repo.path / "client.py", LOOP)
    agent.stop(CLOSING)
    repo.commit()

    origin = run_json(repo, "log", "client.py:3")["lines"][0]["origin"]
    turn_of = {reason["text"]: reason["turn"] for reason in origin["reasons"]}
    assert origin["title"] == TITLE and turn_of.keys() == {WARNING, CLOSING}
    why, line_history, file_history = ask_mcp(
        repo,
        ("why", {"path": "client.py", "line": 3}),
        ("history", {"path": "client.py", "line": 3}),
        ("history", {"path": "client.py"}),
    )
    [trace] = json.loads(repo.prov("export", "HEAD~..", "--format", "agent-trace"))["metadata"]["prov"][
        "turns"
    ].values()
    answers = {
        "show": run_json(repo, "show")["prompts"][0],
        "pr": run_json(repo, "pr", "HEAD~..")["prompts"][0],
        "annotate": json.loads(annotate(repo, "--json"))["hunks"][0]["prompts"][0],
        "export": json.loads(repo.prov("export", "HEAD~..")),
        "trace": trace,
        "MCP why": why["lines"][0]["origin"],
        "MCP history of the line": line_history["history"][0]["origin"],
        "MCP history of the file": file_history["history"][0]["origin"],
    }
    for face, answer in answers.items():
        assert answer["title"] == TITLE, face
        assert sorted(answer["reasons"], key=str) == sorted(origin["reasons"], key=str), face

    server = serve(repo)
    editor = in_editor(repo, "client.py", 2)
    texts = screens(repo, server, "client.py", 3) | {"hover": editor["hover"], "browser": in_browser(repo)}
    for face, text in texts.items():
        assert all(words in text for words in (TITLE, WARNING, CLOSING, f"person, in turn {turn_of[WARNING][:8]}")), (
            face
        )
        assert NARRATION not in text and NOTHING not in text, face

    for page, title in (("/file/client.py", TITLE), ("/conversation", "bans us if a fetch attempt")):
        text = server.text(page)
        assert title in text and "Implement the" not in text, page
    assert (editor["lenses"], editor["hints"]) == ([f"claude-code: {TITLE}"], [TITLE])


def test_the_reasons_are_those_for_the_lines_asked_about(w, serve):  # noqa: F811
    repo = w.repo()
    text = "tenant_cache = {}\n" + "".join(f"limit_{n} = {n}\n" for n in range(100, 160)) + "upload_chunks = split(4)\n"
    agent = repo.agent()
    agent.say(PLAN)
    agent.write(repo.path / "client.py", text)
    agent.stop(f"{NEAR_TOP}\n\n{ELSEWHERE}")
    repo.commit()
    line, whole = ask_mcp(repo, ("why", {"path": "client.py", "line": 62}), ("why", {"path": "client.py"}))
    page = serve(repo).text("/why/client.py?line=62")
    for said in (json.dumps(line), page, in_editor(repo, "client.py", 61)["hover"]):
        assert ELSEWHERE in said and NEAR_TOP not in said
    assert whole["lines"][0]["origin"] == run_json(repo, "log", "client.py")["lines"][0]["origin"]


def test_every_face_says_when_nothing_explains_a_line(w, serve):  # noqa: F811
    repo = w.repo()
    agent = repo.agent()
    agent.say("Add a fetch helper")
    agent.think(NARRATION)
    agent.write(repo.path / "client.py", LOOP)
    agent.stop("All tests pass.")
    repo.commit()
    texts = screens(repo, serve(repo), "client.py", 3)
    texts |= {"hover": in_editor(repo, "client.py", 2)["hover"], "browser": in_browser(repo)}
    for face, text in texts.items():
        assert NOTHING in text and NARRATION not in text, face


def test_every_face_gives_the_commits_message_for_a_line_with_no_record(w, serve):  # noqa: F811
    repo = w.repo(install=False)
    repo.person_adds("retry", file="retry.py")
    repo.commit("-m", "The gateway drops one call\nin fifty.", "-m", "Signed-off-by: Ann <ann@example.com>")
    texts = screens(repo, serve(repo), "retry.py", 2) | {"hover": in_editor(repo, "retry.py", 1)["hover"]}
    for face, text in texts.items():
        assert "The gateway drops one call in fifty." in text, face
    [why] = ask_mcp(repo, ("why", {"path": "retry.py", "line": 2}))
    for row in (why["lines"][0], json.loads(repo.prov("export", "HEAD~.."))):
        assert row["commit_message"].endswith("in fifty.\n\nSigned-off-by: Ann <[REDACTED:email]>")


REQUEST = "Tidy up the pricing code"
INCIDENT = "I deleted the price helper because it mixed up two customers' discounts in incident 4412."


def deletes(repo, prompt=REQUEST):
    agent = repo.agent()
    agent.say(prompt)
    agent.edit(repo.path / "app.py", repo.source("price"), "")
    agent.stop(INCIDENT)
    return agent


def test_every_face_tells_of_a_deletion(w, serve):  # noqa: F811
    repo = w.repo()
    first_line = repo.source("price").partition("\n")[0]
    deletes(repo)
    repo.commit()
    server = serve(repo)
    texts = screens(repo, server, "app.py", 1) | {"browser": in_browser(repo)}
    for face in ("show", "comment", "site", "commit's page", "browser"):
        assert REQUEST in texts[face] and INCIDENT in texts[face] and "No recorded" not in texts[face], face
    assert first_line in texts["commit's page"] and first_line not in texts["site"]
    assert "Deleted 9 lines of app.py" in server.text("/search?q=pricing")

    expected = run_json(repo, "log", "app.py", "--deleted")["removals"]
    questions = ({"deleted": True}, {"deleted": True, "text": "def price"}, {"symbol": "price"})
    *answers, other = ask_mcp(
        repo, *(("why", {"path": "app.py"} | each) for each in (*questions, {"deleted": True, "text": "zebra"}))
    )
    assert [answer["removals"][0]["origin"]["reasons"] for answer in answers] == [expected[0]["origin"]["reasons"]] * 3
    assert answers[0]["removals"] == expected and other["removals"] == []


def test_a_file_that_is_gone_and_a_turn_that_also_wrote(w, serve):  # noqa: F811
    repo = w.repo()
    repo.person_adds("cached", file="cache.py")
    repo.commit()
    agent = repo.agent()
    agent.say(REQUEST)
    agent.bash("rm cache.py")
    agent.write(repo.path / "client.py", LOOP)
    agent.stop()
    repo.commit()
    texts = screens(repo, serve(repo), "client.py", 1)
    for face in ("show", "comment", "site", "commit's page"):
        assert re.search("cache.py.{,30}is gone", texts[face]), face
    assert texts["show"].count(REQUEST) == texts["site"].count(REQUEST) == 1
    [answer] = ask_mcp(repo, ("why", {"path": "cache.py"}))
    assert [(each["whole_file"], each["origin"]["prompt"]) for each in answer["removals"]] == [(True, REQUEST)]


def published(repo):
    """All that the shared outlets say of HEAD and of app.py."""
    site = repo.world.root / "site"
    repo.prov("pr", "HEAD~..", "--html", str(site), "--conversations")
    texts = [page.read_text() for page in site.glob("*.html")]
    texts += [repo.prov("pr", "HEAD~..", *flags) for flags in ([], ["--json"])]
    texts += [repo.prov("export", "HEAD~..", *flags) for flags in ([], ["--format=agent-trace"])]
    questions = [("why", {"path": "app.py"} | each) for each in ({}, {"deleted": True}, {"symbol": "price"})]
    return "\n".join([*texts, json.dumps(ask_mcp(repo, *questions))])


def test_shared_outlets_hold_no_private_deletion(w):
    repo = w.repo()
    deletes(repo, f"# prov:private\n{REQUEST}")
    repo.commit()
    assert INCIDENT in flat(repo.prov("show"))
    assert not re.search("pricing code|incident", published(repo))


def test_shared_outlets_hold_no_secret_that_was_deleted_or_is_in_a_commits_message(w):
    repo = w.repo()
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    repo.write("app.py", repo.read("app.py") + f'TOKEN = "{secret}"\n')
    repo.commit()
    deletes(repo).edit(repo.path / "app.py", f'TOKEN = "{secret}"\n', "")
    repo.person_adds("retry", file="retry.py")
    repo.commit("-m", f"We have revoked {secret} today.")
    said = published(repo)
    assert "TOKEN = " in said and "We have revoked" in said and secret not in said
