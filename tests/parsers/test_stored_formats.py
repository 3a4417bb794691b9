"""What agents and Entire really save: plans, exports, checkpoints, other tools' calls, and rows that come late."""

import json

import pytest
import stored
from stored import START, WRITERS, backfill, iso, jsonl, origin, past, place

PLAN = (
    "# Steadier payments\n\nWait out the gateway's nightly restart.\n\n" + "- One more step to take.\n" * 90 + "Quokka."
)


def checkpoint(repo, ref, files):
    keeper = repo.world.repo("keeper-" + stored.fresh(), install=False)
    for name, text in files.items():
        keeper.write(name, text)
    keeper.commit()
    keeper.git("push", "-q", str(repo.path), f"HEAD:{ref}")


@pytest.mark.parametrize("form", ["item", "message"])
def test_codexs_accepted_plan_is_the_context_and_is_found(w, form):
    repo, [step] = past(w, "retry")

    def proposal(plan):
        block = {"type": "output_text", "text": f"<proposed_plan>\n{plan}\n</proposed_plan>"}
        item = "event_msg", {"type": "item_completed", "item": {"type": "Plan", "text": plan}}
        message = "response_item", {"type": "message", "role": "assistant", "content": [block]}
        return item if form == "item" else message, ("event_msg", {"type": "agent_message", "message": "There."})

    rows = stored.codex_turn("t1", "Stop losing orders", *proposal("# Use a walrus"))
    rows += stored.codex_turn("t2", "Find a simpler way", *proposal(PLAN))
    rows += stored.codex_turn("t3", "Implement the plan.", *stored.codex_patch(step, "c"))
    place("codex", repo).write_text(jsonl(stored.rollout(str(repo.path), rows)))
    backfill(repo)
    context = origin(repo, "retry")["context"]
    assert PLAN in context and "walrus" not in context
    for words in ("nightly restart", "quokka"):
        assert json.loads(repo.prov("search", words, "--json"))["hits"][0]["prompt"] == "Implement the plan."


@pytest.mark.parametrize(
    ("ref", "folder", "name"),
    [
        ("refs/heads/entire/checkpoints/v1", "ab/{id}/", "full.jsonl"),
        ("refs/entire/checkpoints/ab/{id}", "", "full.jsonl"),
        ("refs/entire/checkpoints/v2/full/{id}", "ab/{id}/", "raw_transcript"),
    ],
)
def test_every_agents_session_in_each_of_entires_layouts(w, ref, folder, name):
    repo, steps = past(w, *WRITERS)
    refs = {}
    for step in steps:
        elsewhere = step._replace(path=f"/Users/someone/app/{step.name}.py")
        rows = WRITERS[step.name]("/Users/someone/app", [(f"Ask {step.name}", [elsewhere])], session=step.name)
        files = refs.setdefault(ref.format(id=step.name), {})
        own = folder.format(id=step.name) + "0/"
        files[own + name] = json.dumps(rows[0], indent=2) if step.name == "opencode" else jsonl(rows)
        files[own + "metadata.json"] = json.dumps({"session_id": step.name})
    files[folder.format(id="odd") + "1/" + name] = jsonl([{"of": "another agent"}] * 2)
    for each, files in refs.items():
        checkpoint(repo, each, files)
    report = backfill(repo)
    assert report["transcripts"] == len(steps) and [path.endswith("1/" + name) for path in report["unread"]] == [True]
    for step in steps:
        found = origin(repo, step.name)
        assert (found["prompt"], found["session"]) == (f"Ask {step.name}", step.name)


def test_an_opencode_export_in_pieces_and_after_a_line_of_text(w):
    repo, steps = past(w, "one", "two")
    [export] = stored.opencode(str(repo.path), [("First", steps[:1]), ("Second", steps[1:])])
    pieces = [export | {"messages": export["messages"][:3]}, export | {"messages": export["messages"][3:]}]
    path = place("opencode", repo)
    path.write_text("Exporting session: session-1\n" + "\n".join(json.dumps(piece, indent=2) for piece in pieces))
    backfill(repo, path)
    assert [origin(repo, step.name)["prompt"] for step in steps] == ["First", "Second"]


def test_a_cursor_chat_without_times_is_dated_by_its_checkpoint(w):
    repo, [step] = past(w, "one")
    rows = stored.cursor_turn("Ask", START, stored.cursor_write(step))
    rows[0]["message"]["content"][0]["text"] = "<user_query>Ask</user_query>"
    about = json.dumps({"session_id": "chat", "created_at": iso(START + 3602)})
    checkpoint(repo, "refs/entire/checkpoints/ab/id", {"0/full.jsonl": jsonl(rows), "0/metadata.json": about})
    backfill(repo)
    assert origin(repo, "one")["prompt"] == "Ask"


@pytest.mark.parametrize("agent", ["claude", "copilot", "gemini", "cursor", "opencode"])
def test_an_mcp_call_earns_the_lines_that_its_arguments_hold(w, agent):
    repo, [step, other] = past(w, "one", "other")
    half = step._replace(text=step.text.partition("    if not")[0])
    text = jsonl(WRITERS[agent](str(repo.path), [("Ask", [half, other._replace(text="a comment")])]))
    for tool in ("Write", "create", "write_file", "write"):
        text = text.replace(f'"{tool}"', '"mcp__fs__save"')
    place(agent, repo).write_text(text)
    backfill(repo, w.root / "home")
    statuses = [line["status"] for line in json.loads(repo.prov("blame", "one.py", "--json"))["lines"]]
    assert statuses[:7] == ["agent"] * 3 + ["unknown"] * 4
    assert not any(line["origin"] for line in json.loads(repo.prov("blame", "other.py", "--json"))["lines"])


@pytest.mark.slow
@pytest.mark.parametrize("by", ["backfill", "background"])
def test_a_call_that_is_found_later_corrects_the_answer(w, by):
    repo = w.repo(install=False)
    repo.install(*["--transcripts"] if by == "background" else [])
    agent = repo.agent()
    agent._fire = lambda *_, **__: None
    agent.adds("retry", file="retry.py")
    repo.person_adds("by_hand")
    text = agent.transcript.read_text()
    agent.transcript.unlink()
    repo.commit()
    assert json.loads(repo.prov("log", "retry.py:1", "--json"))["lines"][0]["origin"] is None
    agent.transcript.write_text(text)
    if by == "backfill":
        backfill(repo)
    assert origin(repo, "retry")["prompt"] == agent.prompt
    repo.check()
