"""What a reader meets in `prov serve` as files change, history is rewritten and conversations grow. In Chromium."""

# ruff: noqa: F811 - the fixtures come from test_web

import json
import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from test_web import chromium, confided, line_of, repo, serve, tab, turn  # noqa: F401

pytestmark = pytest.mark.slow

PHONE = {"width": 380, "height": 700}
WARNING = "The supplier's API bans us if a fetch attempt comes within 7 seconds of the last"
LOOP = "def fetch(url):\n    for attempt in range(2):\n        time.sleep(7)\n"


def run_json(repo, *args):
    return json.loads(repo.prov(*args, "--json"))


def drop(repo, name, file="app.py"):
    repo.write(file, repo.read(file).replace(repo.source(name, file), ""))


def rows(count):
    return "".join(f"row_{number} = {number}\n" for number in range(1, count + 1))


# Lines


@pytest.mark.parametrize("committed", [True, False])
def test_a_click_in_a_file_that_has_changed_tells_of_the_line_that_was_clicked(repo, serve, tab, committed):
    if not committed:
        repo.person_adds("draft")
    rounding, tax = line_of(repo, "rounding"), line_of(repo, "tax")
    page = tab(serve(repo).address("/file/app.py"))
    drop(repo, "rounding")
    assert line_of(repo, "tax") == rounding

    why = page.locator("#why")
    page.click(f"#L{tax + 4} code")  # `return None`, which every function has
    expect(why.locator(".prompt")).to_have_text("yes")
    expect(why.locator(".notice")).to_contain_text(f"This is now line {rounding + 4}")

    page.click(f"#L{rounding + 4} code")
    if committed:
        expect(why.locator(".prompt")).to_have_text("Round the invoice totals")
        why.get_by_role("link", name="Show it there").click()
        expect(page.locator("#source")).to_contain_text("def rounding(")
    else:
        expect(why).to_contain_text("The file has changed since, and that line cannot be found")
        expect(why.locator(".prompt")).to_have_count(0)


@pytest.mark.parametrize("committed", [True, False])
def test_a_lines_address_outlasts_commits_above_it_and_a_restart(repo, serve, tab, committed):
    if not committed:
        repo.person_adds("draft")
    served = serve(repo)
    page = tab(served.address("/file/app.py"))
    page.click(f"#L{line_of(repo, 'tax')} code")
    address = page.get_by_title("This line's address").evaluate("link => link.href")
    assert address == page.url
    page.goto("about:blank")
    served.process.terminate()
    served.process.wait()
    repo.person_adds("above")
    repo.commit()

    serve(repo, "--port", served.port)
    page.goto(address)
    expect(page.locator(".picked")).to_contain_text("def tax(")
    expect(page.locator("#why .prompt")).to_have_text("yes")
    assert page.url.endswith(f"#L{line_of(repo, 'tax')}")

    drop(repo, "tax")
    repo.commit()
    page.goto(address)
    expect(page.locator(".notice")).to_contain_text("changed")
    expect(page.locator(".picked")).to_contain_text(["def tax("] if committed else [])


def test_an_address_leads_to_its_commit_once_the_file_is_gone(repo, serve, tab):
    page = tab(serve(repo).address("/file/lib/money/ledger.py?line=1"))
    expect(page).to_have_url(re.compile("seen="))
    address = page.url
    page.goto("about:blank")
    repo.git("rm", "-rq", "lib")
    repo.commit()
    page.goto(address)
    expect(page.locator(".picked")).to_contain_text("def refund(")
    expect(page.get_by_role("link", name="now")).to_have_count(0)


def test_keys_and_anchors_cross_from_one_page_of_a_long_file_to_the_next(w, serve, tab):
    repo = w.repo()
    repo.write("long.txt", rows(5600))
    repo.commit()
    agent = repo.agent()
    agent.say("Add the marker")
    agent.edit(repo.path / "long.txt", "row_5300 = 5300\n", "the_marker = 'of the agent'\nrow_5300 = 5300\n")
    agent.stop()
    repo.commit()

    page = tab(serve(repo).address("/file/long.txt#L5500"))
    expect(page.locator("#L5500.picked")).to_be_in_viewport()
    page.evaluate("location.hash = 'L5000'")
    for line, key in ((5000, "j"), (5001, "k"), (5000, "n"), (5300, "Escape")):
        expect(page.locator(f"#L{line}.picked")).to_be_in_viewport()
        expect(page.locator("#why h2").first).to_have_text(f"Line {line}")
        page.wait_for_load_state()
        page.keyboard.press(key)
    page.evaluate("location.hash = 'L9000'")
    expect(page.locator("main")).to_contain_text("There is no line 9,000")


def test_a_file_that_an_agent_has_just_made_has_its_story(w, serve, tab):
    repo = w.repo()
    repo.write(".gitignore", "local.py\n")
    agent = repo.agent()
    turn(agent, "Write the exporter", "export", "out/new.py")
    turn(agent, "Write my settings", "settings", "local.py")
    turn(agent, "# prov:private\nWrite the merger", "merger", "secret.py")
    served = serve(repo, "out/new.py:2")
    page = tab(served.said.split()[2])
    expect(page.locator("#why .prompt")).to_have_text(
        run_json(repo, "log", "out/new.py:2")["lines"][0]["origin"]["prompt"]
    )
    expect(page.locator("#why")).to_contain_text("Not committed yet")
    expect(page.locator("#tree a")).to_have_text(["out", "new.py", "app.py", "secret.py"])
    page.get_by_role("link", name="Read it from this prompt").click()
    expect(page.locator("article:target")).to_contain_text("Write the exporter")
    assert served.get("/file/local.py")[0] == serve(repo, CLAUDECODE="1").get("/file/secret.py")[0] == 404


def test_a_file_that_is_not_utf8_says_so(w, serve, tab):
    repo = w.repo()
    repo.write("latin.txt", "caf\udce9\n")
    repo.write("sign.txt", "café \ufffd\n")
    (repo.path / "wide.txt").write_text("café\n", "utf-16")
    repo.commit()
    served = serve(repo)
    page = tab(served.address("/file/latin.txt"))
    expect(page.locator(".notice")).to_contain_text("This file is not UTF-8")
    assert "UTF-16" in served.text("/file/wide.txt") and "UTF-8" not in served.text("/file/sign.txt")


# Search


def test_a_hit_leads_to_its_lines_wherever_they_are(w, serve, tab):
    repo = w.repo()
    repo.write("long.py", rows(5200) + w.function("save"))
    repo.commit()
    agent = repo.agent()
    for name, file in (("walrus", "long.py"), ("heron", "app.py"), ("otter", "old.py")):
        turn(agent, f"Handle the {name} case", name, file)
    repo.commit()
    repo.git("switch", "-qc", "side")
    turn(agent, "Handle the badger case", "badger", "side.py")
    repo.commit()
    repo.git("switch", "-q", "main")
    drop(repo, "heron")
    repo.git("mv", "old.py", "new.py")
    repo.commit()

    served = serve(repo)
    page = tab(served.address("/search"))
    for name, file, is_at_commit in (
        ("walrus", "long.py", False),
        ("heron", "app.py", True),
        ("otter", "new.py", False),
        ("badger", "side.py", True),
    ):
        page.goto(f"{served.url}/search?q={name}")
        page.locator("article").first.get_by_role("link", name=f"{file}:").click()
        expect(page.locator(".picked")).to_contain_text(f"def {name}(")
        expect(page.locator(".picked")).to_be_in_viewport()
        expect(page.locator("#why .prompt")).to_have_text(f"Handle the {name} case")
        assert ("rev=" in page.url) == is_at_commit


@pytest.mark.parametrize("retyped", [1, 6])
def test_a_hit_leads_to_its_own_lines_when_another_turn_has_written_the_same_again(w, serve, tab, retyped):
    repo = w.repo()
    lines = [f"setting_{number} = load_from_the_environment({number})\n" for number in range(6)]
    for prompt, kept in (("Load the walrus settings", lines), ("Cut", lines[retyped:]), ("Add the defaults", lines)):
        agent = repo.agent()
        agent.say(prompt)
        agent.write(repo.path / "settings.py", "".join(kept))
        agent.stop()
        repo.commit()
    assert run_json(repo, "log", "settings.py:1")["lines"][0]["origin"]["prompt"] == "Add the defaults"

    page = tab(serve(repo).address("/search?q=walrus"))
    page.get_by_role("link", name="settings.py:1-6").click()
    expect(page.locator("#why .prompt")).to_have_text("Load the walrus settings")
    expect(page).to_have_url(re.compile("seen=.*#L2$" if retyped == 1 else "rev=.*#L1$"))


def test_search_goes_on_past_its_first_hits(w, serve, tab):
    repo = w.repo(install=False)
    agent = repo.agent()
    for number in range(35):
        turn(agent, f"Handle walrus number {number}", f"case_{number}", f"case_{number}.py")
    repo.commit()
    repo.prov("backfill", "--yes")
    page = tab(serve(repo).address("/search?q=walrus"))
    expect(page.locator("article")).to_have_count(30)
    page.get_by_role("link", name="More results").click()
    hits = run_json(repo, "search", "walrus", "--limit=60")["hits"]
    expect(page.locator("article .prompt")).to_have_text([hit["title"] for hit in hits])
    assert len(hits) == 35 and not page.get_by_role("link", name="More results").count()


def test_a_hits_passage_has_an_agents_formatting_and_the_words_marked(w, serve, tab):
    repo = w.repo()
    turn(repo.agent(), "Add discounts", "discount", reply="The **strong walrus** needs `walrus < 3` &amp; <b>no more.")
    repo.commit()
    passage = tab(serve(repo).address("/search?q=strong+walrus")).locator("blockquote")
    expect(passage).to_have_text("The strong walrus needs walrus < 3 &amp; <b>no more.")
    expect(passage.locator("strong mark, code mark")).to_have_text(["strong", "walrus", "walrus"])


# Commits


def test_a_commit_sets_older_prompts_apart_and_has_the_count_that_the_list_gives(repo, serve, tab):
    moved = repo.source("rounding")
    drop(repo, "rounding")
    repo.write("moved.py", moved)
    agent = repo.agent()
    turn(agent, "Add discounts", "discount", "lib/discount.py")
    agent.say("Drop the price helper")
    agent.edit(repo.path / "app.py", repo.source("price"), "")
    agent.stop()
    repo.commit()
    assert [each["title"] for each in run_json(repo, "show")["prompts"] if each["earlier"]] == [
        "Round the invoice totals"
    ]

    page = tab(serve(repo).address("/commit"))
    expect(page.locator("main .badge")).to_have_text(["2 prompts", "3 prompts"])
    page.locator("main .stop").first.click()
    expect(page.locator("main header .badge")).to_have_text("2 prompts")
    expect(page.locator("main > article .prompt")).to_have_text(["Add discounts", "Drop the price helper"])
    expect(page.locator("#earlier .prompt")).to_have_text(["Round the invoice totals"])
    expect(page.locator("#earlier > h2")).to_contain_text("From earlier commits")


def test_a_merge_lists_its_branchs_prompts(repo, serve, tab):
    repo.git("switch", "-qc", "topic")
    for name in ("discount", "coupon"):
        turn(repo.agent(), f"Add the {name}", name)
        repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "topic")
    page = tab(serve(repo).address("/commit/HEAD"))
    expect(page.locator("#merged .under")).to_have_text(["Add the coupon", "Add the discount"])
    page.get_by_role("link", name="Add the discount").click()
    expect(page.locator("article:target")).to_contain_text("def discount(")


def test_a_commits_body_is_on_its_page_and_in_its_lines_stories(repo, serve):
    turn(repo.agent(), "Add discounts", "discount")
    repo.commit("-m", "Finance asked for this\nin March.")
    served = serve(repo)
    for path in ("/commit/HEAD", f"/why/app.py?line={line_of(repo, 'discount')}"):
        assert "Finance asked for this in March." in served.text(path)


# Conversations


@pytest.mark.parametrize(("keeps_branch", "is_overwritten"), [(True, False), (False, False), (False, True)])
def test_a_conversation_and_a_hit_lead_to_the_hosts_squash(w, serve, tab, keeps_branch, is_overwritten):
    repo = w.team()
    repo.git("switch", "-qc", "topic")
    agent = repo.agent()
    for name in ("discount", "coupon"):
        turn(agent, f"Add the {name}", name)
        repo.commit()
    repo.git("push", "-q", "origin", "topic")
    host = w.clone("host", install=False)
    host.git("merge", "--squash", "origin/topic")
    host.git("commit", "-qm", "Offers (#5)")
    host.git("push", "-q", "origin", "main", ":topic")
    repo.git("switch", "-q", "main")
    repo.git("pull", "-q", "--prune")
    if not keeps_branch:
        repo.git("branch", "-qD", "topic")
    if is_overwritten:
        drop(repo, "discount")
        drop(repo, "coupon")
        repo.commit()

    served = serve(repo)
    page = tab(served.address(f"/conversation/{agent.id}"))
    expect(page.locator("article").first.locator(".facts a")).to_have_count(1 + keeps_branch)
    page.locator("article").first.locator("dd", has_text="Offers (#5)").get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("Offers (#5)")
    expect(page.locator("article .prompt")).to_have_text(["Add the discount", "Add the coupon"])
    page.goto(f"{served.url}/search?q=coupon")
    page.locator("article").first.get_by_role("link", name="app.py:").click()
    expect(page.locator(".picked")).to_contain_text("def coupon(")


def test_the_site_holds_no_turn_of_the_branch_that_is_checked_out(w, tmp_path):
    repo = w.repo()
    agent = repo.agent()
    repo.git("branch", "other")
    repo.git("switch", "-qc", "topic")
    for branch, name in (("topic", "discount"), ("other", "quillfeather"), ("topic", "coupon")):
        repo.git("switch", "-q", branch)
        turn(agent, f"Add the {name}", name)
        repo.commit()
    repo.git("switch", "-q", "other")
    repo.prov("pr", "main..topic", "--html", str(tmp_path / "site"), "--conversations")
    [page] = (file.read_text() for file in tmp_path.glob("site/conversation-*"))
    assert "Add the discount" in page and "Add the coupon" in page and "quillfeather" not in page


def test_a_conversation_is_found_by_how_it_began(repo, serve, tab):
    agent = repo.agent()
    agent.say("Why are the exports so slow on Mondays?")
    agent.stop("The ledger is read twice.")
    turn(agent, "Cache the ledger then", "cache")
    repo.commit()
    repo.agent()  # one in which nothing was said

    page = tab(serve(repo).address("/conversation"))
    titles = [each["title"] for each in run_json(repo, "sessions")["sessions"] if each["title"]]
    assert titles == ["Why are the exports so slow on Mondays?", "Round the invoice totals"]
    expect(page.locator("h1")).to_have_text("2 conversations")
    expect(page.locator("main .stop")).to_have_text(titles)
    expect(page.locator("main .badge")).to_have_text(["2 turns", "3 turns"])
    page.get_by_label("Filter by how they began").fill("mondays EXPORTS")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("1 conversation ")
    page.locator("main .stop").click()
    expect(page.locator("h1")).to_have_text(run_json(repo, "show", agent.id)["title"])
    expect(page.locator("h1")).to_have_text(titles[0])
    expect(page.locator("article")).to_have_count(2)


def test_each_subagent_stands_apart_with_its_task(w, serve, tab):
    repo = w.team("--enable-push", "origin")
    repo.git("config", "prov.shareConversations", "true")
    agent = repo.agent()
    agent.say("Split the work")
    first, second = agent.spawn("Write the parser"), agent.spawn("Write the printer")
    for subagent, words in ((first, "Parsing first."), (second, "Printing first."), (first, "The parser is done.")):
        with agent.as_subagent(subagent):
            agent.think(words)
    with agent.as_subagent(second):
        agent.insert("printer")
    agent.stop("Both have finished.")
    repo.commit()
    repo.git("push", "-q")
    repo.prov("push")
    mate = w.clone("mate")
    mate.prov("fetch")

    for reader in (repo, mate):
        page = tab(serve(reader).address(f"/conversation/{agent.id}"))
        threads = page.locator(".subagent")
        expect(threads.locator("> summary")).to_have_text(
            [re.compile("1.*Write the parser"), re.compile("2.*the printer")]
        )
        threads.first.locator("> summary").click()
        expect(threads.first.locator("h3")).to_have_text(["Agent, to subagent 1", "Subagent 1", "Subagent 1"])
        expect(threads.first.locator(".prose")).to_have_text(
            ["Write the parser", "Parsing first.", "The parser is done."]
        )
        expect(page.locator("article > .message h3")).to_have_text(["Person", "Agent"])
        expect(page.locator("article > .message .prose")).to_have_text("Both have finished.")


def test_a_teammate_gets_the_notes_reasons_and_word_that_it_is_partial(w, serve, tab):
    repo = w.team("--enable-push", "origin")
    agent = repo.agent()
    agent.say(WARNING)
    agent.stop("Shall I sleep between each fetch attempt?")
    agent.say("yes")
    agent.write(repo.path / "client.py", LOOP)
    agent.stop()
    repo.commit()
    repo.git("push", "-q")
    repo.prov("push")
    mate = w.clone("mate")
    mate.prov("fetch")

    page = tab(serve(mate).address(f"/conversation/{agent.id}"))
    expect(page.locator(".notice")).to_contain_text("This conversation is partial")
    expect(page.locator("article").last.locator(".reason", has_text=WARNING)).to_be_visible()
    expect(page.locator("article").first).to_contain_text("only quoted")
    assert "Turn 1 ·" not in page.inner_text("main")
    assert "partial" not in serve(repo).text(f"/conversation/{agent.id}")


def test_private_prompts_have_their_badge_on_every_page(confided, serve, tab):
    repo, agent = confided
    repo.git("switch", "-qc", "trunk", "HEAD~")
    repo.git("merge", "-q", "--no-ff", "main")
    served = serve(repo)
    page = tab(served.address("/file"))
    for path, holder in (
        ("/file/app.py", "#source .label"),
        ("/file/app.py", "#prompts li"),
        (f"/file/app.py?line={line_of(repo, 'merger')}", "#why"),
        ("/commit/main", "article"),
        ("/commit/HEAD", "#merged li"),
        (f"/conversation/{agent.id}", "article"),
        ("/search?q=Quillfeather", "article"),
    ):
        page.goto(served.url + path)
        expect(page.locator(holder, has=page.locator(".badge.private"))).to_contain_text(["We are buying"])
        expect(page.locator(f"{holder} .badge.private")).to_have_count(1)
    for path in ("/conversation", "/"):
        page.goto(served.url + path)
        expect(page.locator(".rows .badge.private")).to_be_visible()
    assert "badge private" not in serve(repo, CLAUDECODE="1").get("/conversation")[1]


# The overview


def test_two_spans_are_counted_at_once(w, serve, tab):
    repo = w.repo(install=False)
    for number in range(1, 102):
        repo.write("rows.txt", rows(number))
        repo.commit()
    served = serve(repo)
    expect(tab(served.address("/?span=10")).locator(".tiles")).to_contain_text("10 lines")

    # Each count waits at a gate, so that both are under way while the pages ask for them in turn.
    gate, tools = w.root / "gate", w.root / "tools"
    tools.mkdir()
    git = repo.run("sh", "-c", "command -v git").stdout.strip()
    wait = f"echo >>{gate}.reached; until [ -e {gate} ]; do sleep 0.05; done"
    (tools / "git").write_text(f'#!/bin/sh\ncase "$*" in *--topo-order*) {wait};; esac\nexec {git} "$@"\n')
    (tools / "git").chmod(0o755)
    served = serve(repo, PATH=f"{tools}:{w.env['PATH']}")
    try:
        pages = {lines: tab(served.address(f"/?span={span}")) for span, lines in (("all", 128), ("100", 100))}
        for page in [*pages.values()] * 2:
            page.reload()
            expect(page.locator(".pending")).to_be_visible()
    finally:
        gate.touch()
    for lines, page in pages.items():
        expect(page.locator(".tiles")).to_contain_text(f"{lines} lines")
    assert gate.with_suffix(".reached").read_text() == "\n\n", "neither count was started again"


def test_a_spans_label_has_its_true_number_of_commits(w, serve, tab):
    repo = w.repo(install=False)
    for branch in range(3):
        repo.git("switch", "-qc", f"topic{branch}")
        for number in range(3):
            repo.write(f"{branch}-{number}.txt", "one line\n")
            repo.commit()
        repo.git("switch", "-q", "main")
        repo.git("merge", "-q", "--no-ff", f"topic{branch}")
    page = tab(serve(repo).address("/?span=10"))
    expect(page.locator("header b.badge")).to_have_text(
        f"Last {run_json(repo, 'stats', 'HEAD~2..')['commits']} commits"
    )
    expect(page.locator("header b.badge")).to_have_text("Last 8 commits")
    expect(page.locator(".tiles")).to_contain_text("6 lines")


def test_pages_give_the_tokens_and_the_cost_that_the_commands_do(w, serve, tab, tmp_path):
    repo = w.repo()
    agent = repo.agent()
    turn(agent, "Add discounts", "discount")
    repo.commit()
    served = serve(repo)
    page = tab(served.address("/"))
    expect(page.locator("#tokens")).to_contain_text("200 input, 2.0k cached, 40 output")
    assert "$" not in page.inner_text("main")

    repo.git("config", "prov.price", "claude-* 1000 0 5000")
    assert run_json(repo, "show")["cost"] == 0.4
    repo.prov("pr", "HEAD~..HEAD", "--html", str(tmp_path / "site"))
    addresses = [served.url + path for path in ("/", "/commit/HEAD", f"/conversation/{agent.id}")]
    for address in [*addresses, (tmp_path / "site/index.html").as_uri()]:
        page.goto(address)
        expect(page.locator("main")).to_contain_text("200 input, 2.0k cached, 40 output · $0.40")


def test_charts_and_lists_have_the_same_local_days(w, serve, tab):
    repo = w.repo(install=False)
    repo.git("commit", "-q", "--amend", "--no-edit", "--date=2026-03-01T23:30:00Z")
    page = tab(serve(repo, TZ="JST-9").address("/"))
    expect(page.locator(".columns g title")).to_contain_text("2026-03-02")
    page.get_by_role("link", name="Commits").click()
    expect(page.locator(".rows")).to_contain_text("2026-03-02")


# All of it


def test_a_crawl_finds_no_page_that_disagrees_and_no_link_that_misses(confided):
    repo, agent = confided
    repo.git("switch", "-qc", "topic")
    agent.say("What is the tax for?")
    agent.stop("For the invoices.")
    with agent.as_subagent(agent.spawn("Write the ledger")):
        agent.insert("ledger", file="lib/ledger.py")
    agent.say("Drop the price helper")
    agent.edit(repo.path / "app.py", repo.source("price"), "")
    agent.stop()
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "topic")
    repo.write("moved.py", repo.source("tax"))
    drop(repo, "tax")
    drop(repo, "rounding")
    repo.person_changes("merger")
    repo.commit()
    turn(repo.agent(), "Write the exporter", "export", "new.py")

    crawler = Path(__file__).parents[2] / "benchmarks/crawl.py"
    report = repo.run(sys.executable, str(crawler), "--old-files=1", "--searches=1", check=False)
    assert report.returncode == 0, report.stdout + report.stderr
    for covered in ("5 pages: commit\n", "2 pages: conversation\n", "2 pages: search\n", "pages: old file"):
        assert covered in report.stdout


# Small screens


@pytest.mark.parametrize(("width", "scripts"), [(1000, True), (380, False)])
def test_the_tree_opens_in_a_narrow_window(repo, serve, tab, width, scripts):
    page = tab(
        serve(repo).address("/file/app.py"), viewport={"width": width, "height": 700}, java_script_enabled=scripts
    )
    expect(page.locator("#tree")).to_be_hidden()
    if scripts:
        page.keyboard.press("f")
        expect(page.locator("#tree [aria-current]")).to_be_focused()
        page.keyboard.press("Escape")
        expect(page.locator("#tree")).to_be_hidden()
    page.get_by_role("button", name="Files").click()
    page.locator("#tree").get_by_text("lib").click()
    expect(page.get_by_role("link", name="money")).to_be_visible()


def test_bars_have_room_on_a_phone(repo, serve, tab):
    turn(repo.agent(), "Add the report", "report", "services_for_reporting_and_for_billing/report.py")
    repo.commit()
    served = serve(repo)
    for path in ("/", "/commit/HEAD"):
        bar = tab(served.address(path), viewport=PHONE).locator(".bars .bar").first
        expect(bar).to_be_visible()
        assert bar.bounding_box()["width"] > PHONE["width"] / 2


def test_titles_and_tokens_have_room_on_a_phone(w, serve, tab):
    repo = w.repo()
    turn(repo.agent(), "Add discounts for the customers who have been with us longest", "discount")
    repo.commit()
    repo.git("commit", "-q", "--amend", "-m", "Give a discount to the customers who have been with us longest")
    served = serve(repo)
    page = tab(served.address("/commit"), viewport=PHONE)
    for path in ("/commit", "/conversation", "/"):
        page.goto(served.url + path)
        title = page.locator(".rows .stop", has_text="longest")
        assert title.evaluate("title => title.scrollWidth <= title.clientWidth"), path
    assert page.locator("#tokens dd").first.bounding_box()["width"] > PHONE["width"] * 0.75


def test_the_picked_line_stays_in_view_when_a_phone_is_turned(w, serve, tab):
    repo = w.repo(install=False)
    repo.write("wordy.txt", f"{WARNING}\n" * 400)
    repo.commit()
    page = tab(serve(repo).address("/file/wordy.txt?line=200"), viewport=PHONE)
    expect(page.locator(".picked")).to_be_in_viewport()
    page.set_viewport_size({"width": 900, "height": 380})
    expect(page.locator(".picked")).to_be_in_viewport()
