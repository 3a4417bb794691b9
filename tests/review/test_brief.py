"""What `prov pr` tells a reviewer first, on real branches."""

import json
import os
import random
import re
from urllib.parse import unquote

import pytest
from test_comment_text import in_view

pytestmark = pytest.mark.slow

BAN = "The gateway bans keys that retry too fast, so wait 7 seconds between attempts"
LOOP = "def fetch(url):\n    for attempt in range(3):\n        time.sleep(7)  # between attempts at the gateway\n"
REQUEST = "Cache each tenant's invoices in the billing module"
CHOICE = "I keyed tenant_cache by tenant rather than by user, because users share their invoices."
INCIDENT = "I deleted the price helper because it mixed up two customers' discounts in incident 4412."


def brief(repo, *args):
    return json.loads(repo.prov("pr", *args, "--json"))["summary"]


def quotes(points):
    return [point["quote"]["text"] for point in points]


def text_at(repo, place):
    lines = repo.run("git", "show", f"{place['commit']}:{place['path']}").stdout.split("\n")
    assert 1 <= place["start"] <= place["end"] < len(lines)
    return "\n".join(lines[place["start"] - 1 : place["end"]])


def on_topic(w):
    """Main has an agent's retry loop, with its reason."""
    repo = w.repo()
    repo.git("remote", "add", "upstream", "https://github.com/acme/shop.git")
    agent = repo.agent()
    agent.say(BAN)
    agent.write(repo.path / "client.py", LOOP)
    agent.stop()
    repo.commit()
    repo.git("switch", "-qc", "topic")
    return repo


def turn(agent, prompt, file, old, new, reply="Done."):
    agent.say(prompt)
    if old:
        agent.edit(agent.repo.path / file, old, new)
    else:
        agent.write(agent.repo.path / file, new)
    agent.stop(reply)


def test_each_part_quotes_its_words_and_links_to_its_lines(w):
    repo = on_topic(w)
    agent = repo.agent()
    limits = "".join(f"    invoice_limit_{n} = {n} * tenant.quota\n" for n in range(100, 160))
    turn(agent, REQUEST, "billing.py", "", f"tenant_cache = by_tenant(invoices)\ndef limits(tenant):\n{limits}", CHOICE)
    correction = "No, don't keep them forever: expire them after an hour"
    turn(agent, correction, "billing.py", "by_tenant(invoices)", "by_tenant(invoices, expire_after=HOUR)")
    turn(agent, "Tidy up the pricing code", "app.py", repo.source("price"), "", INCIDENT)
    turn(agent, "Speed up the fetch loop", "client.py", "sleep(7)", "sleep(1)")
    repo.write("billing.py", repo.read("billing.py").replace("= 150 *", "= 15 *"))
    repo.commit()

    found = brief(repo)
    assert quotes(found["asked"]) == [REQUEST]
    assert quotes(found["decisions"]) == [CHOICE] and "tenant_cache" not in text_at(
        repo, found["look_first"][0]["place"]
    )
    in_words, by_hand = found["corrections"]
    assert in_words["quote"]["text"] == correction and "expire_after" in text_at(repo, in_words["place"])
    assert (by_hand["quote"], by_hand["lines"]) == (None, 1) and "= 15 *" in text_at(repo, by_hand["place"])
    [removed] = found["removed"]
    assert (removed["names"], removed["quote"]["text"]) == (["price"], INCIDENT)
    assert "def price(" in text_at(repo, removed["place"])
    [overwritten] = found["overwritten"]
    assert overwritten["quote"]["text"] == BAN and "sleep(7)" in text_at(repo, overwritten["place"])
    assert [(file["place"]["path"], file["names"]) for file in found["look_first"]] == [("billing.py", ["limits"])]

    shown = "\n".join(in_view(repo.prov("pr")))
    assert all(shown.count(words) == 1 for words in (REQUEST, CHOICE, correction, INCIDENT, BAN))
    assert f"(https://github.com/acme/shop/blob/{repo.git('rev-parse', 'main')}/client.py#L3)" in shown
    assert brief(repo) == found  # now from the cache

    repo.prov("mark-private", "main")
    repo.write(".provignore", "incident \\d+\ndef price\n")
    later = repo.prov("pr") + repo.prov("pr", "--json")
    assert not re.search("bans keys|incident 4412|def price", later) and "Overwrites" not in later


def test_a_part_with_nothing_to_say_is_left_out(w):
    repo = on_topic(w)
    agent = repo.agent()
    turn(agent, "Do not log passwords in the audit trail", "audit.py", "", "hidden_fields = ['password']\n")
    turn(agent, "no, this is fine. Can you add tokens too?", "audit.py", "]\n", "]\nhidden_headers = ['token']\n")
    repo.git("mv", "client.py", "gateway.py")
    repo.write("gateway.py", LOOP.replace("    ", "\t"))
    repo.commit()
    assert [part for part, points in brief(repo).items() if points] == ["asked"]
    assert re.findall("#### (.*)", repo.prov("pr")) == ["Asked"]


def test_a_deletion_with_no_record_is_explained_by_its_commit(w):
    repo = on_topic(w)
    repo.git("mv", "app.py", "shop.py")
    repo.commit()
    repo.write("shop.py", repo.read("shop.py").replace(repo.source("price", "shop.py"), ""))
    repo.git("rm", "-q", "client.py")
    why = "Remove price and the client, which the new gateway makes redundant."
    commit = repo.commit("-m", f"Bump the version.\n\n{why}")
    [removed] = brief(repo)["removed"]
    assert (removed["files"], removed["names"], removed["lines"]) == (["client.py"], ["price"], 12)
    assert (removed["turn"], removed["commit"], removed["quote"]) == (None, commit, {"text": why, "speaker": "commit"})


def test_a_private_turn_is_in_no_part(w):
    repo = on_topic(w)
    agent = repo.agent()
    turn(agent, REQUEST, "billing.py", "", "tenant_cache = by_tenant(invoices)\n", CHOICE)
    turn(
        agent,
        "# prov:private\nNo, don't: the walrus deal needs price gone",
        "app.py",
        repo.source("price"),
        "",
        INCIDENT,
    )
    repo.commit()
    [removed] = brief(repo)["removed"]
    assert removed["turn"] is None and not re.search("walrus|incident", repo.prov("pr") + repo.prov("pr", "--json"))


def test_the_timeline_has_no_title_twice_and_no_bare_choice(w):
    repo = on_topic(w)
    agent = repo.agent()
    plan = "Implement the following plan:\n\n# Plan: Split the ledger\n\n## Context\n\nOne table is too slow."
    for number, prompt in enumerate([plan, plan, "1+2", "/review"]):
        turn(
            repo.agent() if number == 2 else agent, prompt, f"part{number}.py", "", w.function(f"part{number}", prompt)
        )
        repo.git("add", "-A")
        repo.git("commit", "-qm", f"Add part {number}")
    shown, folded = repo.prov("pr").split("<details>")
    assert folded.count("Split the ledger") == 1 and "Implement the following" not in folded
    assert "1+2" not in shown + folded and "Add part 2" in folded and "/review" not in shown


def test_a_plan_is_given_with_its_aim(w):
    repo = on_topic(w)
    aim = "One ledger table is too slow at the end of the month. Give each tenant its own."
    steps = "Two steps, of which the second can wait for a while:\n- split the table\n- move the rows."
    plan = f"Implement the following plan:\n\n# Plan: Operation Ledger\n\n{steps}\n\n## Context\n{aim}\n\n## Files"
    turn(repo.agent(), plan, "ledger.py", "", w.function("ledger"))
    repo.commit()
    [asked] = brief(repo)["asked"]
    assert (asked["quote"]["text"], asked["aim"]["text"]) == ("Operation Ledger", aim)
    assert "\n".join(in_view(repo.prov("pr"))).count(aim) == 1


def test_the_timeline_says_nothing_twice(w):
    repo = on_topic(w)
    agent = repo.agent()
    turn(agent, REQUEST, "billing.py", "", "tenant_cache = by_tenant(invoices)\n", CHOICE)
    agent.say("Cache the refunds by tenant too, in tenant_cache")
    agent.think(f"{CHOICE}\n\nThe user wants refunds in tenant_cache, because the gateway bills each lookup.")
    agent.write(repo.path / "refunds.py", "refunds = tenant_cache.by_tenant(invoices).refunds\n")
    for name in ("load", "save"):
        agent.edit(repo.path / "app.py", repo.source(name), "")
    agent.stop()
    repo.commit()
    first, second = json.loads(repo.prov("pr", "--json"))["prompts"]
    assert CHOICE in str(first["reasons"]) and CHOICE in str(second["reasons"]) and "wants" in str(second["reasons"])
    _, folded = repo.prov("pr").split("<details>")
    assert [folded.count(words) for words in (CHOICE, "claude-code", "`app.py:", "The user wants")] == [1, 1, 1, 0]


def test_a_little_code_needs_no_guide_however_long_its_tests(w):
    repo = on_topic(w)
    repo.write("audit.py", w.function("audit"))
    repo.write("tests/test_audit.py", "".join(w.function(f"test_{number}") for number in range(9)))
    repo.commit()
    assert not brief(repo)["look_first"] and "No prompt for this change" in repo.prov("pr")


def test_a_link_reaches_the_lines_of_any_file(w):
    repo = on_topic(w)
    name = os.fsdecode(b"notes (old) #1 \xff.md")
    repo.write(name, "".join(f"Line {n} of the notes\n" for n in range(60)))
    repo.commit()
    for _ in ("cold", "warm"):
        [url] = re.findall(r"\]\((.*?)\)", repo.prov("pr"))
        assert unquote(url, errors="surrogateescape").endswith(f"/{name}?plain=1#L1-L60")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_any_branch_gets_25_lines_of_true_quotes_and_links(w, seed):
    chance = random.Random(seed)
    repo = w.repo()
    repo.git("remote", "add", "upstream", "https://github.com/acme/shop.git")
    said = ["Change"]
    files = []
    agent = repo.agent()
    for number in range(chance.randrange(12, 20)):
        if number == 4:
            repo.commit()
            repo.git("switch", "-qc", "topic")
        if chance.random() < 0.3:
            agent = repo.agent()
        name = f"part_{number}"
        nouns = " ".join(w.function("nouns").split()[2:9:2])
        prompt = chance.choice(["Build {} for {}", "No, don't use {} for {}", "{}\n\n{}, because it fails"])
        said += [prompt.format(name, nouns), f"I chose {name} rather than the rest, because {nouns} would leak."]
        agent.say(said[-2])
        if number >= 4 and chance.random() < 0.4 and files:
            agent.bash(f"rm {files.pop(0)}")
        files.append(f"lib/{name}.py")
        agent.write(repo.path / files[-1], "".join(w.function(f"{name}_{n}") for n in range(chance.randrange(1, 4))))
        agent.stop(said[-1])
    repo.commit()
    assert 10 < len(in_view(repo.prov("pr"))) <= 25
    for point in (point for points in brief(repo).values() for point in points):
        assert text_at(repo, point["place"]).strip()
        assert not point.get("quote") or any(point["quote"]["text"] in words for words in said)
