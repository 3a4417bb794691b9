"""`prov serve` and the static site, over HTTP and in a real Chromium."""

import http.client
import os
import pty
import re
import shutil
import subprocess
import threading
from contextlib import ExitStack
from html import unescape
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright

from prov.cli.output import plain
from prov.web.access import same_account
from prov.web.highlight import highlight
from prov.web.tree import Tree

pytestmark = pytest.mark.slow

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = """<script>window.ran = 1</script><img src=x onerror="window.ran = 1"> "><b>`bold`</b> &amp; {{ 7 * 7 }}"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def tab(chromium):
    """Opens pages. The test fails if one throws, breaks its security policy or loads anything from elsewhere."""
    faults = []

    def open_page(address, **options):
        page = stack.enter_context(chromium.new_context(**options)).new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(sent.url))
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield open_page
    assert not faults


class Served:
    def __init__(self, process):
        self.process, self.said = process, process.stdout.readline()
        self.url, self.port = re.search(r"http://127\.0\.0\.1:(\d+)", self.said).group(0, 1)
        self.secret = re.search(r"token=(\w+)", self.said)[1]

    def address(self, path="/"):
        """A page's address, for a browser that has never been here."""
        path, mark, fragment = path.partition("#")
        return f"{self.url}{path}{'&' if '?' in path else '?'}token={self.secret}{mark}{fragment}"

    def get(self, path, **headers):
        return self.ask(self.address(path).removeprefix(self.url), **headers)

    def ask(self, path, **headers):
        """A request with nothing added to it."""
        connection = http.client.HTTPConnection("127.0.0.1", int(self.port))
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            self.headers = response.headers
            return response.status, response.read().decode()

    def text(self, path, status=200):
        answered, html = self.get(path)
        assert answered == status, html
        return text_of(html)


def text_of(html):
    return unescape(re.sub("<[^>]*>", "", html))


@pytest.fixture
def serve(w):
    def start(repo, *args, **env):
        argv = [w.prov, "serve", "--port", "0", *args]
        process = subprocess.Popen(argv, cwd=repo.path, env=w.env | env, stdout=subprocess.PIPE, text=True)
        stack.enter_context(process)
        stack.callback(process.terminate)
        return Served(process)

    with ExitStack() as stack:
        yield start


def turn(agent, prompt, name, file="app.py", thought="", reply="Done."):
    agent.say(prompt)
    if thought:
        agent.think(thought)
    agent.insert(name, file=file, prompt=prompt)
    agent.stop(reply)


def line_of(repo, name, file="app.py"):
    return next(n for n, text in enumerate(repo.read(file).split("\n"), 1) if text.startswith(f"def {name}("))


@pytest.fixture
def repo(w):
    """Two prompts in one commit, which a pull request squashed."""
    repo = w.repo()
    agent = repo.agent()
    turn(agent, "Round the invoice totals", "rounding", thought="Bankers round to even.", reply="Shall I add tax?")
    turn(agent, "yes", "tax")
    turn(agent, "Add a ledger module for refunds", "refund", "lib/money/ledger.py")
    repo.git("remote", "add", "origin", "git@github.com:acme/billing.git")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Round totals (#12)\n\nFixes #7")
    return repo


def test_what_a_commit_declares_is_shown_as_text(w, serve):
    repo = w.repo()
    repo.person_adds("theirs", file="new.py")
    repo.commit("-m", "Generated-by: tool> &lt;b&gt;")
    assert "The commit names tool> &lt;b&gt; in its message." in serve(repo).text("/why/new.py?line=1")


def test_an_unknown_line_in_a_fresh_clone_says_how_to_get_the_notes(w, serve):
    w.team()
    assert "`prov fetch` gets them" in serve(w.clone("mate", install=False)).text("/why/app.py?line=1")


def test_pick_a_line_read_its_story_and_follow_its_links(repo, serve, tab):
    served, line = serve(repo), line_of(repo, "rounding")
    page = tab(served.address("/file/app.py"))
    expect(page.locator("#prompts")).to_contain_text("2 prompts behind this file")
    colours = [
        page.locator(f"#L{line_of(repo, name)}").evaluate("line => getComputedStyle(line).borderLeftColor")
        for name in ("rounding", "tax", "load")
    ]
    assert len(set(colours)) == 3

    page.click(f"#L{line} code")
    why = page.locator("#why")
    expect(why.locator(".prompt")).to_have_text("Round the invoice totals")
    expect(why).to_contain_text("Bankers round to even.")
    expect(why.locator(".history")).to_contain_text("claude-code wrote it")
    expect(why.get_by_role("link", name="#12")).to_have_attribute("href", "https://github.com/acme/billing/pull/12")
    expect(why.get_by_role("link", name="#7")).to_have_attribute("href", "https://github.com/acme/billing/issues/7")
    assert page.url == f"{served.url}/file/app.py?seen={repo.git('rev-parse', 'HEAD')[:12]}&line={line}#L{line}"

    why.locator(".facts").get_by_role("link", name=repo.git("rev-parse", "HEAD")[:8]).click()
    expect(page.locator("h1")).to_have_text("Round totals (#12)")
    expect(page.locator("article").first).to_contain_text("def rounding(")
    page.locator("article").nth(1).get_by_role("link", name="Conversation").click()
    expect(page.locator("article:target .prompt")).to_have_text("yes")
    expect(page.locator("article").first).to_contain_text("Shall I add tax?")


def test_a_line_has_an_address_that_works_without_javascript(repo, serve, tab):
    served, line = serve(repo, f"app.py:{line_of(repo, 'tax')}"), line_of(repo, "tax")
    page = tab(served.said.split()[2], java_script_enabled=False)
    expect(page.locator("#why")).to_contain_text("Shall I add tax?")
    page.click("#L1 a")
    expect(page.locator("#why")).to_contain_text("No provenance")
    page.locator("#tree").get_by_text("lib").click()
    page.locator("main").get_by_text("money/").click()
    expect(page.locator("main")).to_contain_text("ledger.py")
    expect(tab(served.address(f"/file/app.py#L{line}")).locator("#why .prompt")).to_have_text("yes")


def test_keys_alone_reach_prompts_files_and_search(repo, serve, tab):
    page = tab(serve(repo).address("/file/app.py"))
    for key, prompt in (("n", "Round the invoice totals"), ("n", "yes"), ("k", "Round the invoice totals")):
        page.keyboard.press(key)
        expect(page.locator("#why .prompt")).to_have_text(prompt)
    page.keyboard.press("Escape")
    expect(page.locator("#prompts")).to_be_visible()

    for key in ("f", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#tree").get_by_text("money")).to_be_visible()

    page.keyboard.press("/")
    page.keyboard.type("ledger\n")
    expect(page.locator("article")).to_contain_text("Add a ledger module for refunds")
    page.wait_for_load_state()
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator("#source")).to_contain_text("def refund(")

    page.fill("#q", "bankers")
    page.keyboard.press("Enter")
    page.locator("article", has_text="Bankers round").get_by_role("link", name="app.py").first.press("Enter")
    expect(page.locator(".picked")).to_contain_text("def rounding(")


def test_markup_in_prompts_names_and_code_stays_text(w, serve, tab, tmp_path):
    repo, name = w.repo(), "<img src=x onerror=ran=1> \"#?%41'.py"
    agent = repo.agent()
    agent.say(MARKUP)
    agent.think(MARKUP)
    agent.write(repo.path / name, f"# {MARKUP}\n")
    agent.stop(f"{MARKUP} ![seen](pixel.png) [go](javascript:ran=1)\n\n| left |\n|:--|\n| cell |")
    repo.git("add", "-A")
    repo.git("commit", "-qm", MARKUP)
    repo.prov("pr", "HEAD~..HEAD", "--html", str(tmp_path / "site"), "--conversations")
    served = serve(repo)
    page = tab(served.address("/file"))
    page.locator("main").get_by_text(name).click()
    page.click("#L1 code")
    expect(page.locator("#why .prompt")).to_have_text(MARKUP)
    expect(page.locator("#L1 code")).to_have_text(f"# {MARKUP}")
    paths = ("/", "/commit", "/commit/HEAD", "/conversation", f"/conversation/{agent.id}", f"/search?q={quote(MARKUP)}")
    files = [file.as_uri() for file in (tmp_path / "site").glob("*.html")]
    for address in [page.url, *(served.url + path for path in paths), *files]:
        page.goto(address)
        expect(page.locator("main")).to_contain_text(MARKUP[:60])  # lists have only the title
        assert page.evaluate("window.ran") is None
        expect(page.locator("body script, main img, [onerror], .prose a")).to_have_count(0)


def test_the_overview_charts_what_stats_counts(repo, serve, tab):
    page = tab(serve(repo).address())
    expect(page.locator(".tiles .card").first).to_contain_text("27 lines")
    turn(repo.agent(), "Add discounts", "discount")
    repo.commit()
    assert re.search("(?s)from the last count.*27 lines", serve(repo).text("/"))
    page.reload()
    expect(page.locator(".tiles .card").first).to_contain_text("36 lines")
    expect(page.locator(".columns rect.agent")).to_have_count(1)
    page.locator(".bars").get_by_role("link", name="lib").click()
    expect(page.locator("main")).to_contain_text("money/")


def test_themes_and_a_narrow_window(repo, serve, tab):
    served, line = serve(repo), line_of(repo, "tax")
    page = tab(served.address(f"/file/app.py#L{line}"), color_scheme="dark", viewport={"width": 380, "height": 700})
    expect(page.locator("#why .prompt")).to_be_in_viewport()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 28)")
    page.keyboard.press("t")
    for path in ("/file/app.py", "/commit/HEAD", "/conversation", "/search?q=ledger", "/"):
        page.goto(served.url + path)
        expect(page.locator(".pending")).to_have_count(0)
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, path


def test_pages_follow_the_repository_as_it_changes(w, serve):
    repo = w.repo()
    served = serve(repo)
    turn(repo.agent(), "Write the exporter", "export", "new.py")
    assert "Not committed yet" in served.text("/why/new.py?line=1")
    written = repo.commit()
    repo.person_changes("export", "new.py")
    repo.commit()
    assert re.search(r"(?s)edited.*Dev changed it.*claude-code wrote it", served.text("/why/new.py?line=2"))
    repo.git("rm", "-q", "new.py")
    repo.commit()
    assert "Write the exporter" in served.text(f"/file/new.py?rev={written}&line=2")


def test_only_its_own_host_name_is_answered(w, serve):
    served = serve(w.repo())
    for host in ("example.test", f"localhost.example.test:{served.port}", "127.0.0.1.example.test", ""):
        status, body = served.get("/file/app.py", Host=host)
        assert status == 403 and "load" not in body
    assert served.get("/file/app.py", Host="localhost:9000")[0] == 200
    policy = served.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_no_page_is_served_without_the_secret(repo, serve):
    served = serve(repo)
    assert "Round the invoice" in served.text("/commit/HEAD")
    cookie = served.headers["Set-Cookie"].partition(";")[0]
    name, _, value = cookie.partition("=")
    assert served.secret not in cookie
    for path in ("/file/app.py", "/commit/HEAD", "/search", "/conversation", "/overview", "/why/app.py", "/nowhere"):
        for query in ("", "?token=", f"?token={served.secret[:-1]}", "?token=%ff%00", f"?token={value}"):
            assert served.ask(path + query)[0] == 403
        for wrong in (f"{name}=", f"{name}={served.secret}", "é"):
            assert served.ask(path, Cookie=wrong)[0] == 403
    assert served.ask("/")[0] == 302 and "Set-Cookie" not in served.headers
    assert served.ask("/commit/HEAD", Cookie=f'other={{"a": [1, 2]}}; {name}=stale; {cookie}')[0] == 200


def test_saved_links_last_through_a_restart_and_beside_another_repository(w, repo, serve, tab):
    first, second = serve(repo), serve(w.repo("second"))
    page = tab(first.address("/commit/HEAD"))
    saved = page.url
    assert saved == f"{first.url}/commit/HEAD"
    assert second.ask(f"/commit?token={first.secret}")[0] == 403
    page.goto(second.address())
    first.process.terminate()
    first.process.wait()
    serve(repo, "--port", first.port)
    page.goto(saved)
    expect(page.locator("main")).to_contain_text("Round the invoice totals")
    for address in (first.url, second.url, f"{second.url}/file/app.py"):
        assert page.goto(address).status == 200


def test_another_local_server_is_not_sent_the_cookie(repo, serve, tab):
    sent = []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.append(self.headers["Cookie"])
            self.send_response(200)
            self.end_headers()

    page = tab(serve(repo).address("/file"))
    with HTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        for path in ("/", "/api/users", "/files"):
            page.goto(f"http://127.0.0.1:{other.server_port}{path}")
        page.close()
        other.shutdown()
    assert set(sent) == {None}


def test_a_cookie_counts_only_from_the_users_own_account(tmp_path):
    table = tmp_path / "tcp"
    row = "0: 0100007F:{:04X} 0100007F:1E58 01 00000000:00000000 00:00000000 00000000 {} 0 1234"
    table.write_text("\n".join(["sl local_address", row.format(5001, os.getuid()), row.format(5002, os.getuid() + 1)]))
    assert same_account(5001, 7768, [table]) and not same_account(5002, 7768, [table])


def test_the_secret_is_kept_for_its_owner_alone_and_renewed_if_it_was_not(w, repo, serve):
    secret = serve(repo).secret
    [file] = (w.root / "home/.local/state/prov/serve").iterdir()
    assert file.read_text().strip() == secret and file.stat().st_mode & 0o777 == 0o600
    assert not repo.holds(secret)
    file.chmod(0o644)
    assert serve(repo).secret != secret
    for damaged in (b"", b"\xff\0", b"short"):
        file.write_bytes(damaged)
        assert serve(repo).secret == file.read_text().strip() and file.stat().st_mode & 0o777 == 0o600
    assert serve(repo, XDG_STATE_HOME=str(file)).get("/file")[0] == 200, "it serves where it can keep no secret"


def test_the_browser_is_started_without_the_secret_in_its_arguments(w, repo, tab):
    arguments, browser = w.root / "arguments", w.root / "browser"
    os.mkfifo(arguments)
    browser.write_text(f'#!/bin/sh\necho "$@" >{arguments}\n')
    browser.chmod(0o755)
    screen, terminal = pty.openpty()
    env = w.env | {"BROWSER": str(browser)}
    with subprocess.Popen([w.prov, "serve", "--port", "0"], cwd=repo.path, env=env, stdout=terminal) as server:
        try:
            opened = arguments.read_text().strip()
            secret = re.search(r"token=(\w+)", os.read(screen, 1000).decode())[1]
            file = Path(urlsplit(opened).path)
            assert secret not in opened and file.stat().st_mode & 0o777 == 0o600
            expect(tab(opened).locator(".tiles .card").first).to_contain_text("27 lines")
        finally:
            server.terminate()
    os.close(screen)
    os.close(terminal)
    assert not file.exists()


def test_nothing_is_served_but_tracked_files(w, serve):
    repo, secret = w.repo(), "marmalade"
    (w.root / "outside").mkdir()
    (w.root / "outside/note.txt").write_text(secret)
    repo.write(".gitignore", ".env\n")
    for name in ("swapped/note.txt", "swapped.txt"):
        repo.write(name, "plain\n")
    (repo.path / "out").symlink_to(w.root / "outside/note.txt")
    (repo.path / "in").symlink_to(".env")
    repo.commit()
    repo.write("stashed.txt", secret)
    repo.git("stash", "-u")
    for name in (".env", "loose.txt", ".git/description"):
        repo.write(name, secret)
    shutil.rmtree(repo.path / "swapped")
    (repo.path / "swapped").symlink_to(w.root / "outside")
    (repo.path / "swapped.txt").unlink()
    (repo.path / "swapped.txt").symlink_to(".env")

    served = serve(repo)
    for name in ("out", "in", "swapped/note.txt", "swapped.txt"):
        assert "symbolic link" in served.text(f"/file/{name}")
        assert "symbolic link" in served.text(f"/why/{name}?line=1", 404)
    outside = ("../outside/note.txt", "%2e%2e%2foutside%2fnote.txt", str(w.root / "outside/note.txt"))
    for name in (".env", "loose.txt", ".git/description", ".git", "app.py%00", *outside):
        assert "only tracked files" in served.text(f"/file/{name}", 404)
        assert "only tracked files" in served.text(f"/why/{name}?line=1&rev=HEAD", 404)
    assert "no branch or tag holds" in served.text("/file/stashed.txt?rev=stash%5E3", 404)
    for revision in (f"--output={w.root}/written", "--all", "HEAD:.gitignore", "%5EHEAD", "%00", "%ff"):
        assert "no commit named" in served.text(f"/commit/{revision}", 404)
        assert "no commit named" in served.text(f"/file/app.py?rev={revision}", 404)
    assert not (w.root / "written").exists()
    assert "loose.txt" not in served.text("/file") + served.text("/search?q=loose")


def test_odd_files_and_addresses_get_an_answer(w, serve):
    repo = w.repo()
    files = {
        "naïve dir/日本語\n.py": ("\ufeffone = 1\r\ntwo = 'a\rb\fc'\r\n", "2two = 'ab\ufffdc'"),
        "latin.txt": ("caf\udce9\n", "caf\ufffd"),
        "picture.png": ("\0\1\2", "not a text file"),
        "huge.txt": ("x" * 99 * 90_000, "over 8 MB"),
        "wide.min.js": ("var a=1;" * 100_000, "var a=1; …"),
        "empty.txt": ("", "This file is empty"),
        "long.txt": ("".join(f"row {n}\n" for n in range(1, 12_001)), "Lines 1\u20135,000 of 12,000"),
    }
    for name, (text, _) in files.items():
        repo.write(name, text)
    repo.commit()
    served = serve(repo)
    for name, (_, expected) in files.items():
        assert expected in served.text("/file/" + quote(name))
    assert "12000row 12000" in served.text("/file/long.txt?line=11999")
    assert "There is no line 99" in served.text("/file/latin.txt?line=99")
    assert "not a number" in served.text("/file/latin.txt?line=-1", 404)
    assert "no such conversation" in served.text("/conversation/%ff%00", 404)
    assert "no page" in served.text("/nowhere", 404)
    for words in ("", "%22*(", "%00", "zq+" * 60):
        assert re.search("give 1 to 50 words", served.text(f"/search?q={words}"))


def test_a_name_that_is_not_utf8_has_a_link_that_works(w, serve):
    repo = w.repo()
    try:
        repo.write("caf\udce9.txt", "espresso\n")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    repo.commit()
    served = serve(repo)
    assert 'href="/file/caf%E9.txt"' in served.get("/file")[1]
    assert "espresso" in served.text("/file/caf%E9.txt?line=1")


def test_a_crowded_folder_is_paged(w, serve):
    repo = w.repo()
    for number in range(700):
        repo.write(f"many/{number:03}.txt", "")
    repo.git("add", "-A")
    served = serve(repo)
    assert "400 more…" in served.text("/folder/many")
    assert "699.txt" not in served.text("/file/many") and "699.txt" in served.text("/file/many?skip=500")
    assert 'title="650.txt" aria-current' in served.get("/file/many/650.txt")[1]


def test_a_repository_without_commits_and_a_port_in_use(w, serve):
    repo = w.repo(install=False)
    repo.git("switch", "-q", "--orphan", "fresh")
    served = serve(repo)
    assert "No commits yet" in served.text("/") and "no files" in served.text("/file")
    second = repo.run(str(w.prov), "serve", "--port", served.port, check=False)
    assert second.returncode == 1 and "choose another with --port" in second.stderr


@pytest.fixture
def confided(w):
    """A conversation whose second turn is private, and whose third repeats it."""
    repo = w.repo()
    agent = repo.agent()
    turn(agent, "Round the invoice totals", "rounding", reply="Rounded for Fernhill.")
    turn(agent, "# prov:private\nWe are buying Quillfeather", "merger", thought="Quillfeather needs a rate.")
    turn(agent, "Add the sales tax as well, please", "tax", thought="As for Quillfeather.", reply="Quillfeather done.")
    repo.commit()
    return repo, agent


def test_private_words_are_shown_to_their_author_but_not_to_an_agent(confided, serve):
    repo, agent = confided
    own, agents = serve(repo), serve(repo, CLAUDECODE="1")
    lines = [f"/file/app.py?line={line_of(repo, name)}" for name in ("merger", "tax")]
    for path in (*lines, "/commit/HEAD", f"/conversation/{agent.id}", "/search?q=buying"):
        assert "Quillfeather" in own.text(path) and "Quillfeather" not in agents.get(path)[1], path


def test_the_site_works_from_files_and_holds_nothing_private(confided, tab, tmp_path):
    (repo, agent), site = confided, tmp_path / "site"
    agent.say("Unrelated: plan my holiday")
    agent.stop()
    repo.write(".provignore", "Fernhill\n")
    repo.prov("pr", "HEAD~..HEAD", "--html", str(site), "--conversations")
    everything = "".join(file.read_text() for file in site.iterdir())
    assert not re.search(f"Quillfeather|merger|holiday|Fernhill|{re.escape(str(repo.path))}", everything)

    page = tab((site.rename(tmp_path / "moved") / "index.html").as_uri())
    expect(page.locator(".prompt")).to_have_text(["Round the invoice totals", "Add the sales tax as well, please"])
    expect(page.locator(".excerpt").first).to_contain_text("def rounding(")
    expect(page.locator(".top")).to_have_css("position", "sticky")
    page.get_by_role("link", name="Conversation").first.click()
    expect(page.locator("article:target")).to_contain_text("Rounded for [REDACTED")


def test_the_site_replaces_only_its_own_files(repo, w, tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    mine = {"index.html": "my home page", "conversation-notes.html": "my notes"}
    for name, text in mine.items():
        (site / name).write_text(text)
    refused = repo.run(str(w.prov), "pr", "HEAD~..HEAD", "--html", str(site), check=False)
    assert refused.returncode == 1 and "prov did not write it" in refused.stderr
    assert {file.name: file.read_text() for file in site.iterdir()} == mine

    (site / "index.html").unlink()
    repo.prov("pr", "HEAD~..HEAD", "--html", str(site), "--conversations")
    assert len(list(site.glob("conversation-*"))) == 2
    repo.prov("mark-private", "HEAD")
    repo.prov("pr", "HEAD~..HEAD", "--html", str(site), "--conversations")
    assert [file.read_text() for file in site.glob("conversation-*")] == ["my notes"]
    assert "invoice" not in (site / "index.html").read_text()


@settings(max_examples=60)
@given(
    st.sampled_from(["a.py", "a.go", "a.md", "a.html", "a.rb", "a.yaml", "a.sh", "a.rst", "a.robot", "a"]),
    st.lists(st.text("\"'`<>&/*#\\ \t\r\x1b\u2028ab=-{}$", max_size=20), max_size=12),
)
def test_highlighting_keeps_each_line_whole_and_in_its_place(name, lines):
    assert list(map(text_of, highlight(name, tuple(lines)))) == list(map(plain, lines))


@given(st.sets(st.lists(st.sampled_from(["a", "a.b", "a0", "a-", "B"]), max_size=3).map(lambda p: "/".join([*p, "f"]))))
def test_walking_the_tree_finds_each_file_once(paths):
    tree = Tree(dict.fromkeys(paths, "100644"))

    def walk(folder):
        return [path for entry in tree.entries(folder) for path in (walk(entry.path) if entry.files else [entry.path])]

    assert sorted(walk("")) == sorted(paths)


def test_the_overview_of_a_large_repository_starts_with_the_recent_commits(w, serve, tab):
    repo = w.repo(install=False)
    for number in range(500):
        repo.write(f"many/{number}.txt", "one line\n")
    repo.commit()
    served = serve(repo)
    assert "Count anyway" in served.text("/")
    for number in range(10):
        repo.write("app.py", str(number))
        repo.commit()
    assert '<b class="badge">Last 10 commits' in served.get("/")[1]
    expect(tab(served.address()).locator(".tiles")).to_contain_text("1 line")
    assert "for the last 10 commits only" in served.text("/?span=all")


def test_a_question_finds_a_turn_and_leads_to_its_lines(repo, serve, tab):
    page = tab(serve(repo).address("/search?q=why do we round to even?"))
    hit = page.locator("article").first
    expect(hit.locator(".prompt")).to_have_text("Round the invoice totals")
    expect(hit.locator(".reason")).to_have_text("Bankers round to even. agent")
    expect(hit.locator("mark")).to_have_text(["Round", "round", "even"])
    hit.get_by_role("link", name="app.py:").click()
    expect(page.locator(".picked")).to_contain_text("def rounding(")
