"""What `prov log` gives as the reason for a line."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prov.reasons import passages, titles, wording
from prov.store.note import Turn

LOOP = "def fetch(url):\n    for attempt in range(2):\n        time.sleep(7)\n"
BAN = "I chose a sleep of 7 seconds because the supplier bans keys that go faster."


def write(repo, agent, prompt, text=LOOP, file="client.py", thinking="", closing="Done."):
    agent.say(prompt)
    if thinking:
        agent.think(thinking)
    agent.write(repo.path / file, text)
    agent.stop(closing)


def chat(agent, prompt, reply):
    agent.say(prompt)
    agent.stop(reply)


def origin(repo, place="client.py:3"):
    return json.loads(repo.prov("log", place, "--json"))["lines"][0]["origin"]


def reasons(repo, place="client.py:3"):
    return [reason["text"] for reason in origin(repo, place)["reasons"]]


def screen(repo, *args):
    return " ".join(repo.prov("log", *args).split())


def test_the_closing_message_explains_and_narration_does_not(w):
    r = w.repo()
    write(r, r.agent(), "Make fetch try again", thinking="Now let me add the fetch loop.", closing=BAN)
    assert reasons(r) == [BAN]
    r.commit()
    found = origin(r)
    assert found["reasons"] == [{"text": BAN, "speaker": "agent", "turn": found["turn"], "kind": "say"}]
    assert BAN in screen(r, "client.py:3") and "Now let me" not in screen(r, "client.py:3")
    assert reasons(r.refs_only()) == [BAN]


def test_of_a_numbered_list_only_the_item_for_these_lines_is_shown(w):
    r = w.repo()
    items = [
        "1. The url in fetch is quoted, because spaces broke the proxy.",
        "2. Each attempt has a sleep of 7 seconds, because the supplier bans faster keys.",
    ]
    write(r, r.agent(), "Make fetch try again", closing="\n".join(items))
    assert reasons(r, "client.py:3") == [items[1]]
    assert reasons(r, "client.py:1") == [items[0]]


def test_an_earlier_turn_explains_and_other_talk_stays_out_of_the_note(w):
    r = w.repo()
    a = r.agent()
    warning = "The supplier's API bans us if a fetch attempt comes within 7 seconds of the last"
    chat(a, warning, "Understood.")
    chat(a, "I can't sleep since my landlord raised the rent. Any advice?", "Try to rest, because worry never helps.")
    write(r, a, "Make fetch try again")
    r.commit()
    found = origin(r)
    [reason] = found["reasons"]
    assert (reason["text"], reason["speaker"]) == (warning, "person") and reason["turn"] != found["turn"]
    assert f"(person, in turn {reason['turn'][:8]})" in screen(r, "client.py:3")
    assert not r.git_holds("landlord") and not r.git_holds("worry")


def test_an_earlier_turn_in_everyday_words_explains_a_number(w):
    r = w.repo()
    a = r.agent()
    rule = "Billing locks our key after 5 failed attempts, so we must never make more than 4."
    chat(a, f"The nightly export died again. Have a look, but change nothing yet. {rule}", "Understood.")
    write(r, a, "Make it try again", "MAX_ATTEMPTS = 4\n")
    r.commit()
    assert rule in reasons(r, "client.py:1")[0]


def test_each_part_of_a_large_write_has_its_own_reason(w):
    r = w.repo()
    cache = "The `tenant_cache` is keyed by tenant, because a shared one leaked tokens between customers."
    upload = "We send `upload_chunks` of 4 MB, since the proxy drops larger requests."
    filler = "\n".join(f"{number}. Tidy module number {number} as the style guide asks" for number in range(30))
    plan = f"Implement the following plan:\n\n# Harden the client\n\n{filler}\n\n{cache}\n\n{upload}"
    text = "tenant_cache = {}\n" + "".join(f"limit_{n} = {n}\n" for n in range(100, 160)) + "upload_chunks = split(4)\n"
    write(r, r.agent(), plan, text)
    r.commit()
    assert reasons(r, "client.py:1") == [cache] and reasons(r, "client.py:62") == [upload]
    assert origin(r, "client.py:1")["title"] == "Harden the client"


def test_an_answer_says_when_nothing_explains_the_line(w):
    r = w.repo()
    write(r, r.agent(), "Add a fetch helper", thinking="Let me write the fetch function.", closing="All tests pass.")
    r.commit()
    assert reasons(r) == [] and "Nothing else that was said explains this." in screen(r, "client.py:3")


def test_a_prompt_that_gives_the_reason_is_shown_once(w):
    r = w.repo()
    prompt = "Sleep between fetch attempts, because the supplier bans fast keys"
    write(r, r.agent(), prompt)
    r.commit()
    assert reasons(r) == [prompt] and screen(r, "client.py:3").count("bans fast keys") == 1


@pytest.mark.parametrize("detail", ["", " It is a small change, which touches one module and needs nothing new." * 6])
def test_numbers_show_the_items_that_they_choose(w, detail):
    r = w.repo()
    a = r.agent()
    items = ["Close the leaked socket", "Cap the queue's length", "Sort all the imports", "Retry each failed fetch"]
    listed = "\n".join(f"{number}. {item}.{detail}" for number, item in enumerate(items, 1))
    chat(a, "Review the HTTP client and list what you would improve", f"I found these:\n\n{listed}")
    write(r, a, "do 1, 2 and 4")
    r.commit()
    assert [item in screen(r, "client.py:3") for item in items] == [True, True, False, True]
    assert origin(r)["title"] == "Review the HTTP client and list what you would improve"


def test_a_note_without_quotes_gives_the_reason_that_its_other_words_hold(w):
    r = w.repo()
    write(r, r.agent(), "Make fetch try again", thinking=BAN)
    r.commit()
    r.prov("settle")
    copy = r.refs_only()
    note = json.loads(copy.git("notes", "--ref", "prompts", "show"))
    del note["quotes"], note["calls"][0]["quotes"]
    copy.git("notes", "--ref", "prompts", "add", "-fm", json.dumps(note))
    assert reasons(copy) == [BAN]


def test_a_line_with_no_record_has_its_commits_message(w):
    r = w.repo(install=False)
    r.person_adds("retry", file="retry.py")
    r.commit("-m", "The gateway drops one call\nin fifty.")
    [row] = json.loads(r.prov("log", "retry.py:2", "--json"))["lines"]
    assert row["commit_message"] == "Change\n\nThe gateway drops one call\nin fifty."
    assert "drops one call in fifty" in screen(r, "retry.py:2")


def test_full_shows_the_lines_own_turn_and_only_names_the_others(w):
    r = w.repo()
    a = r.agent()
    chat(a, "What does this project do?", "It prices orders for a warehouse.")
    write(r, a, "Make fetch try again", closing="The loop is in place.")
    shown = screen(r, "client.py:3", "--full")
    assert "The loop is in place." in shown and "What does this project do?" in shown and "warehouse" not in shown


@pytest.mark.parametrize(
    ("prompt", "context", "title"),
    [
        ("Fix the typo", "", "Fix the typo"),
        ("# prov:private\nFix the typo", "", "Fix the typo"),
        ("Two things:\n- sort the imports\n- run it", "", "Two things: sort the imports"),
        ("yes", "The request: Why do payments time out?\n\nThe agent proposed: A retry.", "Why do payments time out?"),
        ("yes", "The agent proposed: Retry three times.", "Retry three times."),
        ("Make the client retry on a timeout. " + "more " * 30, "", "Make the client retry on a timeout."),
        ("Please address the following:\n1. " + "x" * 70, "", "Please address the following: 1. " + "x" * 34 + "…"),
        ("yes", "The agent proposed: | # | Issue |\n| 1 | Slow |\nShall I cache it?", "Shall I cache it?"),
        (None, "", ""),
    ],
)
def test_titles(prompt, context, title):
    assert titles.title(Turn("id", "agent", "session", 0, prompt, context=context)) == title


PIECES = [
    "because it fails",
    "wrapped,",
    ". ",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "# ",
    "```",
    " ",
    "因为网关超时。",
    "x" * 150,
]


@settings(derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_a_passage_is_a_short_part_of_its_message_word_for_word(message):
    for passage in passages.split(message, wording.is_narration):
        assert len(passage.text) <= 281 and " ".join(passage.text.split()) in " ".join(message.split())
    assert len(titles.of_prompt(message)) <= 68


@pytest.mark.parametrize(
    "narration",
    [
        "Let me check that it doesn't fail.",
        "The build passes.",
        "This means I need to:",
        "You're right.",
        "The user is asking for a fetch loop.",
    ],
)
def test_narration_is_cut_from_a_reason(narration):
    for message in (f"{BAN} {narration}", f"{narration}\n{BAN}"):
        assert [passage.text for passage in passages.split(message, wording.is_narration)] == [BAN]
