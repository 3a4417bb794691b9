"""Other tools' notes answer as they are, with no set-up."""

import json

import pytest
from blake3 import blake3
from hypothesis import given
from hypothesis import strategies as st

from parsers import other_notes

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def attach(repo, ref, text, commit="HEAD"):
    (repo.world.root / "note").write_text(text)
    repo.git("notes", "--ref", ref, "add", "-f", "-C", repo.git("hash-object", "-w", "../note"), commit)


def version_1(text, first, prompt, file="app.py"):
    lines = text.splitlines()
    edit = {
        "file": file,
        "line_range": [first, first + len(lines) - 1],
        "content_hashes": [blake3(line.encode()).hexdigest() for line in lines],
        "prompt": prompt,
        "conversation_id": "one",
        "turn_index": 0,
        "tool_use_id": "toolu_1",
        "model": "a-model",
        "tool": "claude-code",
        "timestamp": "2026-05-04T13:21:56Z",
    }
    return json.dumps({"version": 1, "edits": [edit]}, indent=2)


def git_ai(attestations, **maps):
    return f"{attestations}\n---\n" + json.dumps({"schema_version": "authorship/3.0.0", "prompts": {}, **maps})


def record(*messages, tool="claude"):
    rows = [each if isinstance(each, dict) else {"type": "user", "text": each} for each in messages]
    return {"agent_id": {"tool": tool, "id": "session-" + tool, "model": "a-model"}, "messages": rows}


def append(repo, name, prompt=None, file="app.py"):
    """Returns the function's text and its first line."""
    text, old = repo.world.function(name, prompt), repo.read(file) if (repo.path / file).exists() else ""
    repo.write(file, old + text)
    return text, old.count("\n") + 1


def blame(repo, file="app.py"):
    return json.loads(repo.prov("blame", file, "--json"))["lines"]


def hits(repo, word):
    return json.loads(repo.prov("search", word, "--json"))["hits"]


def test_version_1_lines_are_placed_by_their_hashes(w):
    repo = w.repo(install=False)
    append(repo, "by_hand")
    text, first = append(repo, "retry", "Add a retry")
    repo.commit()
    attach(repo, "prompts", version_1(text, first - 9, "Add a retry"))
    repo.check()
    origin = blame(repo)[first - 1]["origin"]
    assert (origin["evidence"], origin["tool_use_id"], origin["model"]) == ("imported", "toolu_1", "a-model")
    assert blame(repo)[first - 9]["status"] == "unknown"
    assert [hit["evidence"] for hit in hits(repo, "retry")] == ["imported"]


def test_imported_words_are_redacted(w):
    repo = w.repo(install=False)
    text, first = append(repo, "retry")
    repo.commit()
    attach(repo, "prompts", version_1(text, first, f"Use {SECRET} to log in"))
    assert blame(repo)[first - 1]["origin"]["prompt"].startswith("Use [REDACTED")
    assert SECRET.encode() not in (repo.path / ".git/prov/index.db").read_bytes()


@pytest.mark.slow
def test_a_version_1_note_is_rewritten_only_to_add_lines(w):
    repo = w.repo(install=False)
    text, first = append(repo, "retry", "Add a retry")
    commit = repo.commit()
    attach(repo, "prompts", note := version_1(text, first, "Add a retry"))
    repo.install()
    with (repo.path / ".git/prov/journal").open("a") as journal:
        journal.write(f"commit {commit}\n")
    repo.prov("settle")
    assert repo.git("notes", "--ref", "prompts", "show", commit) == note

    repo.git("config", "core.hooksPath", "/dev/null")
    text, first = append(repo, "backoff", "Back off")
    repo.agent().adds("ours")
    commit = repo.commit()
    attach(repo, "prompts", version_1(text, first, "Back off"))
    with (repo.path / ".git/prov/journal").open("a") as journal:
        journal.write(f"commit {commit}\n")
    repo.check()
    assert json.loads(repo.git("notes", "--ref", "prompts", "show", commit))["version"] == 2


def test_git_ai_keys_old_and_new(w):
    repo = w.repo(install=False)
    repo.write("my file.py", "".join(f"value_{n} = compute({n})\n" for n in range(8)))
    repo.commit()
    lines = '"my file.py"\n  abcd1234abcd1234 1-2\n  s_1::t_1 3\n  s_1::t_2 4\n  h_1 5\n  dangling 6\n  abcd123 8'
    prompts = {"abcd1234abcd1234": record("Compute the values"), "abcd123": record(tool="codex")}
    attach(repo, "ai", git_ai(lines, prompts=prompts, sessions={"s_1": record(tool="cursor")}, humans={"h_1": {}}))
    rows = blame(repo, "my file.py")
    assert [row["status"] for row in rows] == ["agent"] * 4 + ["human", "unknown", "unknown", "agent"]
    said = [(row["origin"]["agent"], row["origin"]["prompt"]) for row in (rows[0], rows[3], rows[7])]
    assert said == [("claude-code", "Compute the values"), ("cursor", None), ("codex", None)]
    assert hits(repo, "compute")
    assert repo.git("for-each-ref", "--format=%(refname)", "refs/notes") == "refs/notes/ai"


def test_git_ai_names_a_prompt_only_if_the_note_tells_which(w):
    repo = w.repo(install=False)
    append(repo, "one", file="a.py")
    append(repo, "two", file="b.py")
    repo.commit()
    edit = {"type": "tool_use", "name": "Edit", "input": {"file_path": "/home/dev/project/a.py"}}
    prompts = {"k": record("Explain the parser", "Fix the tokenizer", edit, "Thanks")}
    attach(repo, "ai", git_ai("a.py\n  k 1-7\nb.py\n  k 1-7", prompts=prompts))
    assert blame(repo, "a.py")[0]["origin"]["prompt"] == "Fix the tokenizer"
    assert blame(repo, "b.py")[0]["origin"]["prompt"] is None
    assert hits(repo, "parser")


def test_a_squash_is_recovered_once_its_commits_are_fetched(w):
    repo = w.team()
    repo.prov("uninstall")
    repo.git("checkout", "-qb", "topic")
    text, first = append(repo, "retry", "Add a retry")
    attach(repo, "prompts", version_1(text, first, "Add a retry"), repo.commit())
    _, first = append(repo, "backoff", "Back off")
    attach(repo, "ai", git_ai(f"app.py\n  k {first}-{first + 8}", prompts={"k": record("Back off")}), repo.commit())
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--squash", "topic")
    repo.git("commit", "-qm", "Squash")
    repo.git("push", "-q", "origin", "main", "topic", "refs/notes/*:refs/notes/*")

    clone = w.clone("clone", "--single-branch", install=False)
    clone.git("fetch", "-q", "origin", "refs/notes/*:refs/notes/*")
    assert {row["status"] for row in blame(clone)} == {"unknown"}
    assert hits(clone, "retry") and hits(clone, "back")
    clone.git("fetch", "-q", "origin", "topic:topic")
    clone.check(notes_alone=False)


def test_git_ai_is_not_second_guessed_by_its_other_notes(w):
    repo = w.repo(install=False)
    _, first = append(repo, "retry")
    attach(repo, "ai", git_ai(f"app.py\n  k {first}-{first + 8}", prompts={"k": record()}), repo.commit())
    repo.git("commit", "-q", "--amend", "-m", "Reworded", GIT_COMMITTER_DATE="2040-01-01T00:00:00Z")
    assert blame(repo)[first - 1]["status"] == "agent"
    attach(repo, "ai", git_ai(""))
    assert blame(repo)[first - 1]["status"] == "unknown"


def test_a_bad_note_is_skipped_with_a_warning(w):
    repo = w.repo(install=False)
    attach(repo, "ai", git_ai("app.py\n  k 1-999999999", prompts={"k": record()}))
    done = repo.run(str(w.prov), "blame", "app.py")
    assert "skipped the note" in done.stderr


names = st.sampled_from("edits file line_range content_hashes timestamp messages type text agent_id k input".split())
values = st.recursive(
    st.none() | st.integers() | st.text(max_size=3) | st.sampled_from(["user", "tool_use"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4),
)


@given(values, st.text('k 1-,"\n', max_size=20))
def test_any_shape_is_read_or_refused(value, lines):
    logs = git_ai("a\n  k 1\n" + lines, prompts={"k": value}), json.dumps({"version": 1, "edits": [value]})
    for read, text in zip((other_notes.git_ai, other_notes.version_1), logs, strict=True):
        try:
            claims = list(read(text.encode()))
        except ValueError:
            continue
        assert all(isinstance(claim.path, str) for claim in claims)
