"""Adds up the tokens behind a repository's notes from Claude Code's and Gemini CLI's transcripts, without prov's code.

    python benchmarks/tokens.py REPOSITORY HOME

It takes from the notes only which turns they name. Compare its sum with `tokens` in `prov stats --json`.
"""

import json
import subprocess
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path

NOT_TYPED = ("[Request interrupted", "<local-command-", "<bash-", "<task-notification", "<system-reminder")


def noted_keys(repository):
    """The ids of the notes' calls; and the times of their turns, since Gemini's calls have other ids there."""
    git = ["git", "-C", repository]
    listing = subprocess.run([*git, "notes", "--ref=prompts", "list"], capture_output=True, text=True, check=True)
    blobs = "".join(row.split()[0] + "\n" for row in listing.stdout.splitlines())
    texts = subprocess.run([*git, "cat-file", "--batch="], input=blobs.encode(), capture_output=True, check=True)
    notes = [json.loads(line) for line in texts.stdout.split(b"\n") if line]
    calls = {call["id"].partition("@")[0] for note in notes for call in note.get("calls", [])}
    return calls | {turn.get("time") for note in notes for turn in note.get("turns", [])}


def rows(path):
    for line in path.read_bytes().split(b"\n"):
        try:
            yield json.loads(line)
        except ValueError:
            continue


def blocks(row):
    content = row["message"].get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def typed_text(row):
    """What a person wrote in a row; None if it is no message of theirs."""
    if row.get("type") != "user" or row.get("isMeta") or row.get("isCompactSummary"):
        return None
    if any(block["type"] == "tool_result" for block in blocks(row)):
        return None
    text = "".join(block.get("text", "") for block in blocks(row)).strip()
    return None if text.startswith(NOT_TYPED) else text


class Claude:
    def __init__(self):
        self.turn_of = {}
        self.responses = {}  # by id: its turn, and its counts

    def read(self, path):
        turn = before_command = None
        for row in rows(path):
            text = typed_text(row)
            if text is not None:
                before_command = turn if text.startswith("<command-") else None
                turn = row["uuid"]
            elif row.get("type") == "user" and before_command and "<local-command-stdout>" in str(row["message"]):
                turn = before_command  # such as /compact, after which the earlier work goes on
            elif row.get("type") == "assistant":
                self.add(row["message"], turn)
            elif row.get("type") == "progress" and row["data"].get("message", {}).get("type") == "assistant":
                self.add(row["data"]["message"]["message"], self.turn_of.get(row["parentToolUseID"], turn))

    def add(self, message, turn):
        for block in message["content"]:
            if block["type"] == "tool_use":
                self.turn_of.setdefault(block["id"], turn)
        usage = message["usage"]
        counts = Counter(
            input=usage["input_tokens"] + usage["cache_creation_input_tokens"],
            cached=usage["cache_read_input_tokens"],
            output=usage["output_tokens"],
        )
        first_turn, known = self.responses.get(message["id"], (turn, Counter()))
        self.responses[message["id"]] = (first_turn, known | counts)


class Gemini(Claude):
    def read(self, path):
        turn = None
        for message in json.loads(path.read_text()).get("messages", []):
            if message.get("type") == "user":
                turn = message["id"]
                self.turn_of[datetime.fromisoformat(message["timestamp"]).timestamp()] = turn
            if tokens := message.get("tokens"):
                fresh = tokens["input"] - tokens["cached"] + tokens["tool"]
                counts = Counter(input=fresh, cached=tokens["cached"], output=tokens["output"] + tokens["thoughts"])
                self.responses[message["id"]] = (turn, counts)


def main(repository, home):
    noted = noted_keys(repository)
    behind_notes = Counter()
    in_all = Counter()
    turns = set()
    for reader, pattern in ((Claude(), ".claude/projects/*/*.jsonl"), (Gemini(), ".gemini/tmp/*/chats/*.json")):
        for path in sorted(Path(home).glob(pattern)):
            reader.read(path)
        turns |= {turn for key, turn in reader.turn_of.items() if key in noted}
        for turn, counts in reader.responses.values():
            in_all += counts
            if turn in turns:
                behind_notes += counts
    print(json.dumps({"turns": len(turns), "tokens": behind_notes, "in all transcripts": in_all}))


if __name__ == "__main__":
    main(*sys.argv[1:])
