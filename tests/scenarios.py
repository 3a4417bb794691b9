"""What people and agents do in a repository. Every line must end up with its true author."""

import json
import shutil
import threading
import time

from world import HUMAN, Answer, Repo

# Edit tools


def new_file(w):
    r = w.repo()
    r.agent().adds("retry", file="net/retry.py")
    r.commit()
    r.check_noted()


def insert_among_a_persons_lines(w):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    r.check()


def commit_attaches_the_note_unprompted(w):
    r = w.repo()
    r.agent().adds("retry", file="retry.py")
    r.commit()
    deadline = time.monotonic() + 10
    while not r.git("notes", "--ref", "prompts", "list", "HEAD", check=False):
        assert time.monotonic() < deadline, "no note 10 s after the commit"
        time.sleep(0.1)


def two_turns_one_commit(w):
    r = w.repo()
    r.agent().adds("retry").adds("backoff", before="load")
    r.commit()
    r.check()


def two_conversations_interleaved(w):
    r = w.repo()
    one, two = r.agent(), r.agent()
    one.ask("retry")
    two.ask("backoff")
    one.insert("retry")
    two.insert("backoff", before="retry")
    one.insert("jitter", before="load")
    two.stop()
    one.stop()
    r.commit()
    r.check()


def quoted_context_stays_the_persons(w):
    r = w.repo()
    r.agent().changes("price")
    r.commit()
    r.check()


def overwritten_file_keeps_unchanged_lines(w):
    r = w.repo()
    a = r.agent()
    a.write(r.path / "app.py", w.function("retry", a.ask("retry")) + r.read("app.py"))
    a.stop()
    r.commit()
    r.check()


def replace_all(w):
    r = w.repo()
    a = r.agent()
    w.lines["if not healthy:"] = Answer("agent", a.ask("the flag name"))
    a.edit(r.path / "app.py", "ready", "healthy", replace_all=True)
    a.stop()
    r.commit()
    r.check()


def later_prompt_changes_an_earlier_one(w):
    r = w.repo()
    r.agent().adds("retry").changes("retry")
    r.commit()
    r.check()


def person_works_around_the_agent(w):
    r = w.repo()
    r.person_adds("audit")
    a = r.agent().adds("retry")
    r.person_adds("notify", before="retry")
    a.adds("backoff")
    r.person_adds("refund", before="save")
    r.commit()
    r.check()


def person_changes_an_agent_line_before_commit(w):
    r = w.repo()
    r.agent().adds("retry")
    r.person_changes("retry")
    r.commit()
    r.check()


def denied_edit_earns_nothing(w):
    r = w.repo()
    a = r.agent().adds("retry")
    a.ask("audit")
    a.denied("Write", {"file_path": str(r.path / "audit.py"), "content": w.function("rejected")})
    a.stop()
    r.person_adds("audit", file="audit.py")
    r.commit()
    r.check()


def background_subagent_keeps_its_own_prompt(w):
    r = w.repo()
    a = r.agent()
    asked = a.ask("retry")
    worker = a.spawn("Write the retry helper")
    a.say("Meanwhile, what does price do?")
    a.stop()
    with a.as_subagent(worker):
        a.insert("retry", prompt=asked)
    r.commit()
    r.check()


def uncommitted_lines(w):
    r = w.repo()
    r.agent().adds("retry").adds("backoff", file="new.py")
    r.person_adds("audit")
    r.check()


def no_record_differs_from_no_agent(w):
    r = w.repo()
    r.person_adds("audit", file="audit.py")
    r.commit()
    said = [json.loads(r.prov("log", place, "--json"))["lines"][0]["status"] for place in ("app.py:1", "audit.py:1")]
    assert said == ["unknown", "human"], said


def answer_carries_model_and_reasoning(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    a.think("Three attempts, because the gateway drops one call in fifty.")
    a.insert("retry", file="retry.py")
    a.stop()
    r.commit()
    r.check()
    a.transcript.unlink()
    said = r.prov("log", "retry.py:2", "--json")
    assert all(part in said for part in (a.prompt, a.id, "claude-opus-5-6", "one call in fifty")), said[:300]


def bare_approval_shows_the_request_before_it(w):
    r = w.repo()
    a = r.agent()
    a.say("Payments fail when the gateway times out. What would you do?")
    a.stop("I would retry three times. Shall I?")
    a.say("yes")
    a.insert("retry", file="retry.py", prompt="yes")
    a.stop()
    r.commit()
    r.check()
    assert "gateway times out" in r.prov("log", "retry.py:2"), "the request behind 'yes' is not shown"


def search_finds_the_prompt(w):
    r = w.repo()
    a = r.agent()
    a.say("Add rate limiting to the C++ client's log-in (max: 5/s)")
    a.insert("limit", file="limit.py", prompt="unused")
    a.stop()
    r.commit()
    for query in ("rate limiting", "rate limits", "log-in", "C++ client's", "max: 5/s"):
        assert "Add rate limiting" in r.prov("search", query), f"no hit for {query!r}"


# Shell


def shell_heredoc(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry") + a.heredoc("backoff", "new.py"))
    a.stop()
    r.commit()
    r.check()


def shell_sed(w):
    r = w.repo()
    r.person_adds("audit")
    a = r.agent()
    w.lines["if not healthy:"] = Answer("agent", a.ask("the flag name"))
    a.bash("sed -i.bak s/ready/healthy/ app.py && rm app.py.bak")
    a.stop()
    r.commit()
    r.check()


def shell_command_fails_after_writing(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry") + "exit 3")
    a.stop()
    r.commit()
    r.check()


def shell_script_writes_a_file_it_does_not_name(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    (w.root / "generate.sh").write_text(a.heredoc("retry", "generated.py"))
    a.bash(f"sh {w.root}/generate.sh")
    a.stop()
    r.commit()
    r.check()


def person_saves_at_the_permission_prompt(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry", "retry.py"), while_asking=lambda: (r.person_adds("audit"), time.sleep(1)))
    a.stop()
    r.commit()
    r.check()


def person_saves_during_a_long_command(w):
    r = w.repo()
    a = r.agent().adds("retry", file="retry.py")
    a.ask("the slow tests")
    (w.root / "tests.sh").write_text("sleep 8")
    threading.Timer(3, r.person_adds, ["audit"]).start()
    a.bash(f"sh {w.root}/tests.sh")
    a.stop()
    r.commit()
    r.check()


def shell_edits_and_commits_in_one_call(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry") + "git commit -qam Retry")
    a.stop()
    r.check_noted()


def agent_commits_a_persons_work_with_its_own(w):
    r = w.repo()
    r.person_adds("audit")
    a = r.agent()
    a.ask("retry")
    a.insert("retry")
    a.bash("git commit -qam Retry")
    a.stop()
    r.check()


def agent_runs_git_and_gains_nothing(w):
    r = w.repo()
    r.git("switch", "-qc", "other")
    r.person_adds("audit", file="audit.py")
    r.commit()
    r.git("switch", "-q", "main")
    r.person_adds("notify")
    r.git("stash", "-q")
    a = r.agent().adds("retry", file="retry.py")
    a.ask("the merge")
    a.bash("git merge -q --squash other && git stash pop -q")
    a.stop()
    r.commit()
    r.check()


def agent_runs_a_formatter_and_gains_nothing(w):
    r = w.repo()
    a = r.agent().adds("retry")
    a.ask("the formatting")
    a.bash(f"python3 {w.root}/format.py app.py")
    a.stop()
    r.commit()
    r.check()


# Between the edit and the commit


def one_file_now_the_other_later(w):
    r = w.repo()
    r.agent().adds("retry").adds("backoff", file="new.py")
    r.git("commit", "-qam", "Tracked only")
    r.commit()
    r.check()


def partial_staging(w):
    r = w.repo()
    r.agent().adds("retry").adds("backoff", before="load")
    whole = r.read("app.py")
    r.write("app.py", whole.replace(r.source("backoff"), ""))
    r.git("add", "app.py")
    r.write("app.py", whole)
    r.git("commit", "-qm", "First half")
    r.commit()
    r.check()


def stash_across_a_commit(w):
    r = w.repo()
    r.agent().adds("retry")
    r.git("stash", "-q")
    r.git("switch", "-qc", "other")
    r.person_adds("audit")
    r.commit()
    r.git("stash", "pop", "-q")
    r.commit()
    r.check()


def discarded_edit_earns_nothing(w):
    r = w.repo()
    r.agent().adds("retry").adds("backoff", file="new.py")
    r.git("restore", "app.py")
    r.person_adds("audit", before="save")
    r.commit()
    r.check()


def renamed_before_commit(w):
    r = w.repo()
    r.agent().adds("retry")
    r.git("mv", "app.py", "core.py")
    r.commit()
    r.check()


def formatted_before_commit(w):
    r = w.repo()
    r.agent().adds("retry")
    r.format("app.py")
    r.commit()
    r.check()


# Rewritten history


def diverge(r):
    """Two agent commits on `feature`, which is checked out, and one by a person on `main`."""
    r.git("switch", "-qc", "feature")
    a = r.agent().adds("retry")
    r.commit()
    a.adds("backoff", before="retry")
    r.commit()
    r.git("switch", "-q", "main")
    r.person_adds("audit")
    r.commit()
    r.git("switch", "-q", "feature")
    return r


def amend(w):
    r = w.repo()
    a = r.agent().adds("retry")
    r.commit()
    r.person_adds("audit")
    a.adds("backoff", before="price")
    r.commit("--amend")
    r.check_noted()


def rebase(w):
    r = diverge(w.repo())
    r.git("rebase", "-q", "main")
    r.check_noted()


def rebase_with_a_conflict(w):
    r = w.repo()
    r.git("switch", "-qc", "feature")
    r.agent().adds("retry")
    r.commit()
    theirs = r.source("retry")
    r.git("switch", "-q", "main")
    r.person_adds("audit", before="save")
    r.commit()
    resolved = r.read("app.py").replace("def save(", theirs + w.function("glue") + "def save(")
    assert r.run("git", "rebase", "main", "feature", check=False).returncode
    r.write("app.py", resolved)
    r.git("add", "app.py")
    r.git("rebase", "--continue")
    r.check_noted()


def interactive_squash(w):
    r = diverge(w.repo())
    r.git("rebase", "-qi", "main", GIT_SEQUENCE_EDITOR="sed -i.bak 2s/^pick/squash/")
    r.check_noted()


def autosquash_reorders(w):
    r = w.repo()
    a = r.agent().adds("retry")
    first = r.commit()
    a.adds("backoff", before="load")
    r.commit()
    a.changes("retry")
    r.git("commit", "-qa", "--fixup", first)
    r.git("rebase", "-qi", "--autosquash", "HEAD~3")
    r.check()


def commit_split_in_two(w):
    r = w.repo()
    r.agent().adds("retry").adds("backoff", file="new.py")
    r.commit()
    r.git("rebase", "-qi", "HEAD~", GIT_SEQUENCE_EDITOR="sed -i.bak 1s/^pick/edit/")
    r.git("reset", "-q", "HEAD~")
    r.git("commit", "-qam", "First half")
    r.commit()
    r.git("rebase", "--continue")
    r.check()


def cherry_pick(w):
    r = diverge(w.repo())
    r.git("switch", "-q", "main")
    r.git("cherry-pick", "feature~")
    r.git("cherry-pick", "-n", "feature")
    r.commit()
    r.check_noted()


def merge_commit(w):
    r = diverge(w.repo())
    r.git("switch", "-q", "main")
    r.git("merge", "-q", "--no-edit", "feature")
    r.check()


def merge_squash(w):
    r = diverge(w.repo())
    r.git("switch", "-q", "main")
    r.git("merge", "-q", "--squash", "feature")
    r.commit()
    r.check_noted()


def reset_and_recommit(w):
    r = diverge(w.repo())
    r.git("reset", "-q", "--soft", "HEAD~2")
    r.person_adds("notify", before="price")
    r.commit()
    r.check_noted()


def revert_of_a_revert(w):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    r.git("revert", "--no-edit", "HEAD")
    r.git("revert", "--no-edit", "HEAD")
    r.check()


def rebase_with_no_hooks(w):
    r = diverge(w.repo())
    r.git("-c", "core.hooksPath=/dev/null", "rebase", "-q", "main")
    r.check()


def filter_branch(w):
    r = diverge(w.repo())
    r.git("filter-branch", "--msg-filter", "sed s/Change/Update/", "HEAD", FILTER_BRANCH_SQUELCH_WARNING="1")
    r.check()


def squashed_where_prov_is_absent(w):
    r = diverge(w.repo())
    r.check()
    host = Repo(w, w.root / "host")
    r.git("clone", "-qb", "main", "--no-local", ".", str(host.path))
    host.git("merge", "-q", "--squash", "origin/feature")
    host.commit()
    host.git("remote", "remove", "origin")
    host.git("fetch", "-q", str(r.path), "refs/notes/prompts:refs/notes/prompts")
    host.refs_only().check(notes_alone=False)


# Later commits


def committed(w):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    return r


def lines_shift(w):
    r = committed(w)
    r.person_adds("audit")
    r.commit()
    r.person_adds("notify")
    r.check()


def person_changes_an_agent_line_later(w):
    r = committed(w)
    r.person_changes("retry")
    r.commit()
    r.check()


def file_renamed(w):
    r = committed(w)
    r.git("mv", "app.py", "core.py")
    r.commit()
    r.check()


def function_moved_to_another_file(w):
    r = committed(w)
    moved = r.source("retry")
    r.write("app.py", r.read("app.py").replace(moved, ""))
    r.write("net.py", w.function("connect") + moved)
    r.commit()
    r.check()


def agent_moves_a_persons_function(w):
    r = committed(w)
    a, moved = r.agent(), r.source("price")
    a.ask("the module layout")
    a.write(r.path / "pricing.py", moved + w.function("tax", a.prompt))
    a.edit(r.path / "app.py", moved, "")
    a.stop()
    r.commit()
    r.check()


def formatted_later(w):
    r = committed(w)
    r.format("app.py")
    r.commit()
    r.check()


# Repositories as people have them


def crlf_checkout(w):
    r = w.repo()
    r.git("config", "core.autocrlf", "true")
    r.write("app.py", r.read("app.py").replace("\n", "\r\n"))
    r.agent().adds("retry")
    r.commit()
    r.check()


def awkward_paths(w):
    r = w.repo("my projéct")
    r.agent().adds("retry", file="données/報告 v2.py").adds("backoff", file="it's [a]*.py")
    r.commit()
    r.check()


def latin1_and_no_final_newline(w):
    r = w.repo()
    r.write("old.py", "# caf\udce9 \x0c\n" + w.function("legacy"))
    w.lines["# caf\udce9"] = HUMAN
    r.commit()
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry", "old.py") + "truncate -s -3 old.py")
    a.stop()
    r.commit()
    r.check()


def agent_started_in_a_subdirectory(w):
    r = w.repo()
    (r.path / "net").mkdir()
    r.agent(cwd=r.path / "net").adds("retry", file="net/retry.py").adds("backoff")
    r.commit()
    r.check()


def linked_worktree(w):
    r = w.repo()
    r.git("worktree", "add", "-qb", "feature", ".claude/worktrees/feature")
    a = r.agent()
    a.repo = side = Repo(w, r.path / ".claude/worktrees/feature")
    a.adds("retry")
    r.person_adds("audit")
    r.commit()
    side.commit()
    r.git("merge", "-q", "--no-edit", "feature")
    r.check()


def edit_in_a_second_repository(w):
    r, other = w.repo(), w.repo("library")
    a = r.agent()
    a.repo = other
    a.adds("retry")
    other.commit()
    other.check()


def existing_hooks_still_run(w):
    r = w.repo(install=False)
    r.git("config", "core.hooksPath", ".git/my-hooks")
    r.write(".git/my-hooks/post-commit", "#!/usr/bin/env python3\nopen('.git/ran', 'w')\nraise SystemExit\n")
    (r.path / ".git/my-hooks/post-commit").chmod(0o755)
    r.install()
    r.agent().adds("retry")
    r.commit()
    assert (r.path / ".git/ran").exists(), "the user's hook no longer runs"
    r.check()


def commit_from_a_client_with_a_bare_path(w):
    r = w.repo()
    r.agent().adds("retry")
    r.run(shutil.which("git"), "commit", "-qam", "Retry", PATH="/usr/bin:/bin")
    r.check_noted()


def uninstall_restores_everything(w):
    r = w.repo(install=False)
    settings = {"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}
    for file in (".claude/settings.json", ".claude/settings.local.json"):
        r.write(file, json.dumps(settings))
    r.write(".git/hooks/post-commit", "#!/bin/sh\nexit 0\n")
    (r.path / ".git/hooks/post-commit").chmod(0o755)
    hooks = {file.name: file.read_bytes() for file in (r.path / ".git/hooks").iterdir()}
    r.install()
    r.install()
    r.prov("uninstall")
    assert {file.name: file.read_bytes() for file in (r.path / ".git/hooks").iterdir()} == hooks, "git hooks differ"
    assert json.loads(r.read(".claude/settings.json")) == json.loads(r.read(".claude/settings.local.json")) == settings


def sha256_repository(w):
    r = diverge(w.repo("project", "--object-format=sha256"))
    r.git("rebase", "-q", "main")
    r.check()


def reftable_repository(w):
    r = diverge(w.repo("project", "--ref-format=reftable"))
    r.git("rebase", "-q", "main")
    r.check()


# Teams and privacy

SHARE = ("--enable-push", "origin")


def publish(r, branch="main"):
    r.git("push", "-q", "origin", branch)
    r.prov("push")


def fresh_clone(w, *flags):
    r = w.clone("teammate", *flags)
    r.prov("fetch")
    return r


def teammate_reads_shared_notes(w):
    r = w.team(*SHARE)
    r.agent().adds("retry")
    r.commit()
    publish(r)
    fresh_clone(w).check()


def plain_push_and_pull_carry_notes(w):
    r, mate = w.team(*SHARE), w.clone("teammate")
    mate.git("pull", "-q")
    prompt = r.agent().adds("retry").prompt
    r.commit()
    r.git("push", "-q")
    deadline = time.monotonic() + 10
    while not Repo(w, w.root / "origin.git").holds(prompt):
        assert time.monotonic() < deadline, "no note on the remote 10 s after the push"
        time.sleep(0.2)
    time.sleep(0.5)
    mate.git("pull", "-q")
    mate.check()


def two_people_push_notes(w):
    r, mate = w.team(*SHARE), w.clone("second")
    r.agent().adds("retry")
    r.commit()
    mate.agent().adds("backoff", before="load")
    mate.commit()
    publish(r)
    mate.git("pull", "-q", "--rebase")
    publish(mate)
    fresh_clone(w).check()


def merged_on_the_host(w, *how):
    """The host rewrites the branch with no prov and no CI, then deletes it."""
    r = diverge(w.team(*SHARE))
    r.git("push", "-q", "origin", "main")
    publish(r, "feature")
    host = w.clone("host", install=False)
    host.git(*how)
    host.git("commit", "-qm", "Retry payments (#12)", check=False)
    host.git("push", "-q", "origin", "main", ":feature")
    fresh_clone(w).check()


def squash_merged_on_the_host(w):
    merged_on_the_host(w, "merge", "--squash", "origin/feature")


def rebase_merged_on_the_host(w):
    merged_on_the_host(w, "cherry-pick", "main..origin/feature")


def blobless_clone(w):
    r = w.team(*SHARE)
    Repo(w, w.root / "origin.git").git("config", "uploadpack.allowFilter", "true")
    r.agent().adds("retry")
    r.commit()
    r.person_adds("audit")
    r.commit()
    publish(r)
    fresh_clone(w, "--filter=blob:none").check(notes_alone=False)


def nothing_leaves_by_default(w):
    r = w.team()
    a = r.agent().adds("retry")
    r.commit()
    r.git("push", "-q")
    r.check()
    assert not Repo(w, w.root / "origin.git").holds(a.prompt), "the prompt reached the remote"


def dry_run_push_sends_nothing(w):
    r = w.team(*SHARE)
    a = r.agent().adds("retry", file="retry.py")
    r.commit()
    r.check()
    r.git("push", "-q", "--dry-run")
    time.sleep(3)
    assert not Repo(w, w.root / "origin.git").holds(a.prompt), "the prompt reached the remote"


def mirror_push_sends_no_prompt(w):
    r = w.team()
    a = r.agent().adds("retry", file="retry.py")
    r.commit()
    r.check()
    r.git("push", "-q", "--mirror", check=False)
    assert not Repo(w, w.root / "origin.git").holds(a.prompt), "the prompt reached the remote"


def private_prompt_stays_local(w):
    r = w.team(*SHARE)
    a = r.agent()
    a.say("# prov:private\nWork around the outage at Initech")
    a.insert("retry", prompt="unused")
    a.say("yes")
    a.think("Continuing with the Initech workaround.")
    a.insert("backoff", prompt="yes")
    a.stop()
    r.commit()
    r.git("commit", "-q", "--amend", "-m", "Reworded")
    publish(r)
    assert "Initech" in r.prov("log", "app.py"), "the author cannot read their own private prompt"
    assert not Repo(w, w.root / "origin.git").holds("Initech"), "the private prompt reached the remote"


def secret_is_never_stored(w):
    r = w.team(*SHARE)
    token = "ghp" + "_" + "".join(w.random.choices("abcdefghijkLMNOPQRSTUV0123456789", k=36))
    a = r.agent()
    a.say(f"Call the billing API with {token} and postgres://app:hunter2hunter2@db/prod")
    a.think(f"Using {token}.")
    a.bash(f"export TOKEN={token}; echo $TOKEN")
    a.insert("retry", file="retry.py", prompt="unused")
    a.stop()
    r.commit()
    publish(r)
    assert "Call the billing API" in r.prov("log", "retry.py:1"), "the rest of the prompt must stay readable"
    assert not r.holds(token) and not r.holds("hunter2hunter2"), "a secret is stored in the git directory"


def unpushed_work_keeps_its_prompts_at_home(w):
    r = w.team(*SHARE)
    r.git("switch", "-qc", "experiment")
    hidden = r.agent().adds("risky").prompt
    r.commit()
    r.git("switch", "-q", "main")
    r.agent().adds("retry")
    r.commit()
    publish(r)
    fresh_clone(w).check()
    assert not Repo(w, w.root / "origin.git").holds(hidden), "the prompt of an unpushed commit reached the remote"


SCENARIOS = [
    each
    for name, each in list(globals().items())
    if getattr(each, "__module__", "") == __name__
    and callable(each)
    and name not in ("diverge", "committed", "publish", "fresh_clone", "merged_on_the_host")
]
