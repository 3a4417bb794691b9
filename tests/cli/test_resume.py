"""A resume command is offered only where the agent will find the conversation."""

import hashlib
import json
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from world import Repo

from prov.query.resume import resume_command

ID = "7523915a-261b-4dd5-8c1f-b51349e9a1e4"


def offered(repo, place="app.py", **env):
    number = repo.read(place).partition("def retry")[0].count("\n") + 1
    screen = repo.run(str(repo.world.prov), "log", f"{place}:{number}", **env).stdout
    assert "take care of retry" in screen
    return screen.partition("\nResume")[2].strip()


def test_it_is_offered_to_the_author_while_the_transcript_lasts(w):
    r = w.repo("my project")
    agent = r.agent().adds("retry")
    r.commit()
    command = f"claude --resume {agent.id}"
    assert offered(r) == command
    (r.path / "src").mkdir()
    assert offered(Repo(w, r.path / "src"), "../app.py") == f"cd {shlex.quote(str(r.path))} && {command}"
    assert offered(r, CLAUDECODE="1") == ""
    assert offered(r.refs_only(), HOME=str(w.root)) == ""
    agent.transcript.unlink()
    assert offered(r) == ""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return str(tmp_path / "project")


def ask(agent, project, session=ID, here=None):
    engine = SimpleNamespace(shared=False, repo=SimpleNamespace(root=project))
    return resume_command(engine, agent, session, project if here is None else here)


def store(name, text=""):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli", "copilot-cli", "opencode", "cursor", "vscode"])
def test_nothing_is_offered_without_the_agents_own_copy(agent, project):
    assert ask(agent, project) is None


def test_claude_code_needs_no_folder_once_its_own_is_gone(project):
    store(f".claude/projects/-gone/{ID}.jsonl", json.dumps({"cwd": "/gone"}))
    assert ask("claude-code", project) == f"claude --resume {ID}"


def test_codex_resumes_from_anywhere_but_no_archived_thread(project):
    store(f".codex/archived_sessions/rollout-2027-01-04T19-38-29-{ID}.jsonl")
    assert ask("codex", project) is None
    store(f".codex/sessions/2027/01/04/rollout-2027-01-04T19-38-29-{ID}.jsonl")
    assert ask("codex", project, here="/") == f"codex resume {ID}"


def test_copilot_resumes_from_anywhere(project):
    store(f".copilot/session-state/{ID}/events.jsonl")
    assert ask("copilot-cli", project, here="/") == f"copilot --resume={ID}"


def test_gemini_resumes_only_where_it_started(project):
    store(f".gemini/tmp/project/chats/session-2027-01-04T19-38-{ID[:8]}.jsonl")
    store(".gemini/tmp/project/.project_root", project)
    assert ask("gemini-cli", project) == f"gemini --resume {ID}"
    assert ask("gemini-cli", project, here="") == f"cd {project} && gemini --resume {ID}"
    store(".gemini/tmp/project/.project_root", project + "-removed")
    assert ask("gemini-cli", project) is None


def test_opencode_needs_the_session_in_its_database(project):
    with closing(sqlite3.connect(store(".local/share/opencode/opencode.db"))) as db, db:
        db.execute("CREATE TABLE session (id, directory)")
        db.execute("INSERT INTO session VALUES ('ses_1', ?)", [project])
    assert ask("opencode", project, "ses_1", here="/") == f"cd {project} && opencode --session ses_1"
    assert ask("opencode", project, "ses_2") is None


def test_cursor_resumes_the_chats_of_its_command_line_and_not_the_editors(project):
    store(f".cursor/projects/project/agent-transcripts/{ID}/{ID}.jsonl")
    assert ask("cursor", project) is None
    store(f".cursor/chats/{hashlib.md5(project.encode()).hexdigest()}/{ID}/store.db")
    assert ask("cursor", project) == f"cursor-agent --resume {ID}"


@pytest.mark.parametrize("session", ["--help", "a; ls", "../other/a", "*", "a\n"])
def test_an_id_that_is_no_plain_word_is_never_offered(session, project):
    store(".claude/projects/one/keep")
    store(f".claude/projects/one/{session}.jsonl")
    assert ask("claude-code", project, session) is None
