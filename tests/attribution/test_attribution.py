"""Lines keep their true author through what people and agents do before a commit."""

import json
import shutil
import subprocess
import threading
import time

import pytest
from faults import quiet
from world import HUMAN, UNKNOWN, Answer, Repo


def line(repo, place, *flags):
    return json.loads(repo.prov("log", place, "--json", *flags))["lines"][0]


def number(repo, text, file="app.py"):
    return next(n for n, each in enumerate(repo.read(file).split("\n"), 1) if text in each)


def statuses(repo, file):
    return [row["status"] for row in json.loads(repo.prov("blame", file, "--json"))["lines"]]


def note(repo, commit="HEAD"):
    repo.prov("settle")
    return repo.git("notes", "--ref", "prompts", "show", commit, check=False)


def test_person_types_inside_an_agents_function(w):
    r = w.repo()
    r.agent().adds("retry")
    source, mine = r.source("retry"), w.statement()
    w.lines[mine.strip()] = HUMAN
    r.write("app.py", r.read("app.py").replace(source, source.replace("    if not", f"{mine}\n    if not")))
    r.commit()
    r.check()


def test_person_types_over_an_agents_line(w):
    r = w.repo()
    r.agent().adds("retry")
    w.lines[mine := "raise NotImplementedError(__name__)"] = HUMAN
    r.write("app.py", r.read("app.py").replace(r.source("retry").split("\n")[2].strip(), mine))
    r.commit()
    r.check()


def test_person_replaces_an_agents_committed_function_elsewhere_in_the_file(w):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    r.write("app.py", r.read("app.py").replace(r.source("retry"), ""))
    r.person_adds("audit")
    r.commit()
    r.check()


def test_reading_a_dirty_file_earns_nothing(w):
    r = w.repo()
    r.person_adds("audit")
    a = r.agent()
    a.ask("a review")
    a.bash("cat app.py; python3 -c 'open(\"app.py\").read()'")
    a.stop()
    r.commit()
    assert "agent" not in statuses(r, "app.py")


def test_stashed_edit_does_not_attach_to_the_text_that_takes_its_place(w):
    r = w.repo()
    r.agent().adds("retry")
    r.git("stash", "-q")
    r.person_adds("audit", before="save")
    r.commit()
    assert "agent" not in statuses(r, "app.py")


@pytest.mark.parametrize("stashed", [False, True])
def test_person_changes_a_line_that_the_agent_had_changed(w, stashed):
    r = w.repo()
    r.agent().changes("price")
    if stashed:
        r.git("stash", "-q")
    r.person_changes("price")
    r.commit()
    r.check()


@pytest.mark.parametrize("command", ["git checkout -q other", "git checkout other -- audit.py", "sh ../sync.sh"])
def test_text_that_git_brings_in_earns_nothing(w, command):
    r = w.repo()
    r.git("switch", "-qc", "other")
    r.person_adds("audit", file="audit.py")
    r.commit()
    r.git("switch", "-q", "main")
    (w.root / "sync.sh").write_text("git merge -q --squash other")
    a = r.agent()
    a.ask("the other branch")
    a.bash(command)
    a.stop()
    r.commit("--allow-empty")
    assert "agent" not in statuses(r, "audit.py")


def test_a_pull_earns_nothing(w):
    r, mate = w.team(), w.clone("mate", install=False)
    mate.person_adds("audit")
    mate.commit()
    mate.git("push", "-q")
    a = r.agent().adds("retry")
    a.ask("the update")
    a.bash("git pull -q --rebase --autostash && wc -l app.py")
    r.commit()
    assert "def audit" in r.read("app.py")
    r.check()


@pytest.mark.slow
def test_git_apply_earns_only_a_patch_that_the_command_holds(w):
    """Any other patch may be a person's, so its lines are in doubt."""
    r = w.repo()
    a = r.agent()

    def patch(file, text):
        added = "".join("+" + row for row in text.splitlines(True))
        return f"--- /dev/null\n+++ b/{file}\n@@ -0,0 +1,9 @@\n{added}"

    held = patch("retry.py", w.function("retry", a.ask("the patches")))
    r.write("../saved.patch", patch("audit.py", w.function("audit")))
    a.bash(f"cat > ../own.patch <<'EOF'\n{held}EOF\ngit apply ../own.patch")
    a.bash("git apply ../saved.patch")
    w.functions["audit"] = UNKNOWN
    r.commit()
    r.check()
    assert set(statuses(r, "audit.py")) == {"unknown"}


def test_one_added_common_line_is_the_only_one_credited(w):
    r = w.repo(install=False)
    r.write("list.txt", "items:\n" + "- same\n" * 3 + "end of the list of items\n}\n\n}\n")
    r.commit()
    r.install()
    a = r.agent()
    a.ask("the list")
    a.edit(r.path / "list.txt", "end of", "- same\nend of")
    r.commit()
    assert statuses(r, "list.txt").count("agent") == 1


def test_reformatted_line_is_marked_and_edited_line_names_the_editor(w):
    r = w.repo()
    a = r.agent().adds("retry", file="retry.py")
    original = r.read("retry.py").split("\n")[1]
    r.commit()
    r.person_changes("retry", "retry.py")
    edit = r.commit("--author", "Other <other@example.com>")
    r.write("retry.py", r.read("retry.py").replace("    ", "\t"))
    r.commit()
    assert line(r, "retry.py:3")["origin"]["reformatted"]
    row = line(r, "retry.py:2", "--history")
    assert (row["status"], row["origin"]["prompt"], row["symbol"]) == ("edited", a.prompt, "retry")
    assert (row["edit"]["author"], row["edit"]["commit"], row["edit"]["original"]) == ("Other", edit, original)
    assert [(each["what"], bool(each["origin"])) for each in row["history"]] == [
        ("reformatted", False),
        ("changed", False),
        ("wrote", True),
    ]
    assert original.strip()[:30] in r.prov("log", "retry.py:2")


def test_line_edited_before_its_first_commit_names_the_editor_and_no_original(w):
    r = w.repo()
    r.agent().adds("retry", file="retry.py")
    r.person_changes("retry", "retry.py")
    commit = r.commit()
    edit = line(r, "retry.py:2")["edit"]
    assert (edit["author"], edit["commit"], edit["original"]) == ("Dev", commit, None)


def test_history_goes_through_people_prompts_and_a_rename(w):
    r = w.repo()
    r.person_adds("audit", file="old.py")
    r.commit("--author", "First <first@example.com>")
    prompt = r.agent().changes("audit", "old.py").prompt
    r.commit()
    r.git("mv", "old.py", "new.py")
    r.commit()
    r.person_changes("audit", "new.py")
    r.commit("--author", "Last <last@example.com>")
    history = line(r, "new.py:2", "--history")["history"]
    assert [(each["origin"] or {}).get("prompt", each["author"]) for each in history] == ["Last", prompt, "First"]
    screen = r.prov("log", "new.py:2", "--history")
    assert screen.rindex("Last") < screen.rindex(prompt[:30]) < screen.rindex("First")


@pytest.mark.slow
def test_formatter_in_a_pre_commit_hook_is_no_new_work(w):
    r = w.repo()
    r.write(".git/hooks/pre-commit", "#!/bin/sh\npython3 ../format.py app.py && git add app.py\n")
    (r.path / ".git/hooks/pre-commit").chmod(0o755)
    a = r.agent().adds("retry")
    a.ask("the commit")
    a.bash("git commit -qam Retry")
    r.check_noted()
    assert line(r, f"app.py:{number(r, 'return retry_')}")["origin"]["reformatted"]
    r.write("app.py", r.read("app.py").replace("  ", "\t"))
    r.commit()
    assert json.loads(r.prov("stats", "HEAD~..", "--json"))["survival"]["written"] == 0


def test_history_lists_prompts_whose_versions_were_never_committed(w):
    r = w.repo()
    a = r.agent()
    prompts = [a.adds("retry", file="r.py").prompt, a.changes("retry", "r.py").prompt]
    r.commit()
    prompts.append(a.changes("retry", "r.py").prompt)
    for _ in range(2):
        assert [each["origin"]["prompt"] for each in line(r, "r.py:2", "--history")["history"]] == prompts[::-1]
        r.commit("--allow-empty")


def test_wrapping_a_block_leaves_its_brace_with_it(w):
    r = w.repo()
    block = "  if (x) {\n    go(x);\n  }\n"
    r.write("run.js", f"function runTheWholeJob(x) {{\n{block}}}\n")
    r.commit()
    a = r.agent()
    a.ask("the errors")
    indented = "".join("  " + row for row in block.splitlines(True))
    a.edit(r.path / "run.js", block, f"  try {{\n{indented}  }} catch (e) {{\n    log(e);\n  }}\n")
    r.commit()
    assert [n for n, each in enumerate(statuses(r, "run.js"), 1) if each == "agent"] == [2, 6, 7, 8]


def test_guard_returns_after_a_hook_manager_takes_the_hooks(w):
    r = w.team()
    r.write(".husky/_/pre-commit", "#!/bin/sh\n")
    r.git("config", "core.hooksPath", ".husky/_")
    r.agent().adds("retry")
    r.commit()
    deadline = time.monotonic() + 30
    while "prov-hooks" not in r.git("rev-parse", "--git-path", "hooks"):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert note(r)
    assert "prov push" in r.run("git", "push", "--mirror", check=False).stderr


def test_changing_brackets_is_a_real_change(w):
    r = w.repo(install=False)
    r.write("sum.py", "total = (price + shipping) * quantity\n")
    r.commit()
    r.install()
    a = r.agent()
    a.ask("the precedence")
    a.edit(r.path / "sum.py", "(price + shipping) * quantity", "price + (shipping * quantity)")
    r.commit()
    assert statuses(r, "sum.py") == ["agent"]


@pytest.mark.slow
def test_overlapping_shell_commands_keep_their_own_lines(w):
    r = w.repo()
    one, two = r.agent(), r.agent()
    one.ask("retry")
    two.ask("backoff")
    slow = threading.Thread(target=one.bash, args=[f"touch ../started; {one.heredoc('retry')}sleep 2"])
    slow.start()
    while not (w.root / "started").exists():
        time.sleep(0.05)
    two.bash(two.heredoc("backoff", "new.py"))
    two.insert("jitter", before="load")
    slow.join()
    r.commit()
    r.check()


def test_overlapping_subagents_keep_their_own_lines(w):
    r = w.repo()
    a = r.agent()
    first, one = a.ask("retry"), a.spawn("Write the retry helper")
    second, two = a.ask("backoff"), a.spawn("Write the backoff helper")
    a.prompt = first
    command = a.heredoc("retry")

    def both():  # the second's whole call falls inside the first's, in the same file
        r.run("bash", "-c", command)
        with a.as_subagent(two):
            a.insert("backoff", prompt=second)
        a.agent_id = one
        return {"stdout": ""}

    with a.as_subagent(one):
        a._tool("Bash", {"command": command}, both)
    r.commit()
    r.check()


@pytest.mark.slow
def test_person_saves_the_named_file_at_the_permission_prompt(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry"), while_asking=lambda: (r.person_adds("audit"), time.sleep(1)))
    r.commit()
    r.check()


@pytest.mark.parametrize("next_event", ["prompt", "commit"])
def test_interrupted_command_earns_the_text_it_holds(w, next_event):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    command = a.heredoc("retry")
    a.denied("Bash", {"command": command + "sleep 100"})  # an interrupted call has no end either
    r.run("bash", "-c", command)
    r.person_adds("audit")
    if next_event == "prompt":
        a.say("Never mind, that is enough for today")
    r.commit()
    r.check()


def test_denied_command_earns_nothing_of_the_file_it_names(w):
    r = w.repo()
    a = r.agent()
    a.ask("the flag")
    a.denied("Bash", {"command": "sed -i s/ready/healthy/ app.py"})
    r.person_adds("audit")
    a.stop()
    r.commit()
    assert "agent" not in statuses(r, "app.py")


def test_shell_edit_after_changing_folder_to_another_repository(w):
    r, other = w.repo(), w.repo("library")
    a = r.agent()
    a.ask("retry")
    a.bash(f"cd ../library && {a.heredoc('retry')}")
    other.commit()
    other.check()


def test_partial_commit_holds_no_unrelated_prompt_and_status_shows_the_rest(w):
    r = w.repo()
    a = r.agent()
    first, second = a.adds("retry").prompt, a.adds("backoff", file="new.py").prompt
    r.git("commit", "-qam", "Tracked only")
    assert first in note(r) and second not in note(r)
    [file] = json.loads(r.prov("status", "--json"))["pending"]
    assert (file["path"], file["agent"], file["prompts"][0]["origin"]["prompt"]) == ("new.py", 9, second)
    assert statuses(r, "new.py").count("agent") == 9


@pytest.mark.slow
def test_half_of_one_edit_is_staged_and_every_view_counts_alike(w):
    r = w.repo()
    a = r.agent()
    first = a.ask("retry and backoff")
    a.write(r.path / "app.py", w.function("retry", first) + r.read("app.py") + w.function("backoff", first))
    unrelated = a.adds("jitter").prompt
    r.run("sh", "-c", "printf 'y\\nn\\nn\\n' | git add -p")
    r.git("commit", "-qm", "First hunk")
    assert first in note(r) and unrelated not in note(r)
    [file] = json.loads(r.prov("status", "--json"))["pending"]
    assert {each["origin"]["prompt"]: each["lines"] for each in file["prompts"]} == {first: 9, unrelated: 9}
    r.commit()
    r.git("mv", "app.py", "core.py")
    r.commit()
    totals = [
        json.loads(r.prov("stats", span, "--json"))["totals"] for span in ("HEAD~3..HEAD~2", "HEAD~2..", "HEAD~..")
    ]
    assert [(each["agent"], each["total"]) for each in totals] == [(9, 9), (18, 18), (0, 0)]
    assert statuses(r, "core.py").count("agent") == 27


def test_rename_adds_no_pending_lines_and_ignored_files_are_not_recorded(w):
    r = w.repo()
    r.write(".gitignore", "build/\n")
    r.agent().adds("retry")
    r.commit()
    a = r.agent()
    a.ask("the layout")
    a.bash("git mv app.py core.py")
    a.write(r.path / "build/out.py", "generated_value = 'not to be stored anywhere'\n")
    assert json.loads(r.prov("status", "--json"))["pending"] == []
    assert "agent" not in statuses(r, "build/out.py")


def test_tracked_file_that_matches_an_ignore_rule_is_recorded(w):
    r = w.repo()
    r.write(".gitignore", "app.py\n")
    r.agent().adds("retry")
    r.commit()
    r.check()


def test_missing_prompt_is_said_to_be_missing(w):
    r = w.repo()
    a = r.agent().adds("retry")
    a.prompt_id = "a-turn-whose-prompt-no-hook-saw"
    a.insert("backoff", file="new.py")
    r.commit()
    row = line(r, "new.py:2")
    assert (row["status"], row["origin"]["prompt"]) == ("agent", None)
    assert "not recorded" in r.prov("log", "new.py:2")


def test_message_sent_mid_turn_stays_with_its_turn(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    a._fire("UserPromptSubmit", prompt="Also cap it at three attempts")
    a.insert("retry", file="retry.py")
    r.commit()
    origin = line(r, "retry.py:2")["origin"]
    assert (origin["prompt"], origin["also"]) == (a.prompt, ["Also cap it at three attempts"])


def test_reasoning_that_reaches_the_transcript_after_the_commit_is_added(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    a.think("The gateway drops one call in fifty.")
    a.insert("retry", file="retry.py")
    whole = a.transcript.read_text()
    a.transcript.write_text("")
    r.commit()
    assert "one call in fifty" not in note(r)
    a.transcript.write_text(whole)
    assert "one call in fifty" in note(r)


@pytest.mark.slow
def test_commit_between_an_edit_and_its_hook(w):
    r = w.repo()
    a = r.agent()
    text = w.function("retry", a.ask("retry"))

    def write_and_commit():
        r.write("retry.py", text)
        r.commit()
        r.prov("settle")
        time.sleep(2)
        return {"type": "create", "filePath": str(r.path / "retry.py"), "content": text, "originalFile": None}

    a._tool("Write", {"file_path": str(r.path / "retry.py"), "content": text}, write_and_commit)
    r.check()


@pytest.mark.slow
def test_hooks_that_fire_twice_record_once(w):
    r = w.repo()
    settings = r.read(".claude/settings.local.json")
    r.write(".claude/settings.json", settings.replace(" || ", "  || "))
    a = r.agent().adds("retry")
    a.ask("backoff")
    a.bash(a.heredoc("backoff"))
    r.commit()
    r.check()
    assert len(json.loads(note(r))["calls"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("file", ["app.py", "other.py"])
def test_copied_code_is_new_work(w, committed, file):
    r = w.repo()
    r.agent().adds("retry", before="load")
    if committed:
        r.commit()
    w.functions["again"] = HUMAN
    copy = r.source("retry").replace("def retry", "def again")
    r.write(file, (r.read(file) if file == "app.py" else "") + copy)
    r.commit()
    r.check()


@pytest.mark.slow
def test_an_agent_earns_its_copy_but_not_what_it_moves_or_renames(w):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    a = r.agent()
    a.ask("the order")
    a.write(r.path / "app.py", "".join(r.source(name) for name in ("retry", "save", "load", "price")))
    r.commit()
    a.ask("the name")
    a.bash("mv app.py core.py")
    r.commit()
    w.functions["again"] = Answer("agent", a.ask("a copy"))
    a.write(r.path / "copy.py", r.source("retry", "core.py").replace("def retry", "def again"))
    r.commit()
    r.check()


def test_copy_beside_its_original_is_not_credited_twice(w):
    r = w.repo()
    r.agent().adds("retry", before="load")
    r.commit()
    source = r.source("retry")
    r.write("app.py", r.read("app.py").replace(source, source + source.replace("def retry", "def again")))
    r.commit()
    assert statuses(r, "app.py").count("agent") == source.count("\n")


def test_text_of_a_long_deleted_file_is_neither_the_agents_nor_a_persons(w):
    r = w.repo()
    r.agent().adds("retry", file="retry.py")
    text = r.read("retry.py")
    r.commit()
    r.git("rm", "-q", "retry.py")
    r.commit()
    r.commit("--allow-empty")
    r.write("other.py", text)
    r.commit()
    assert set(statuses(r, "other.py")) == {"unknown"}


def test_move_whose_two_halves_are_committed_apart(w):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    r.write("net.py", moved := r.source("retry"))
    r.write("app.py", r.read("app.py").replace(moved, ""))
    r.git("commit", "-qam", "Take it out")
    r.commit()
    r.check()


@pytest.mark.slow
def test_reordered_functions_keep_their_common_lines(w):
    r = w.repo()
    r.agent().adds("retry", before="load")
    r.commit()
    r.write("app.py", "".join(r.source(name) for name in ("save", "price", "load", "retry")))
    r.check()
    r.commit()
    r.check()
    r.format("app.py")
    r.commit()
    r.check()


def test_boilerplate_does_not_inherit_from_an_abandoned_branch(w):
    r = w.repo()
    header = "from __future__ import annotations\nimport logging\nlogger = logging.getLogger(__name__)\n\n\n"
    r.git("switch", "-qc", "abandoned")
    a = r.agent()
    a.write(r.path / "net.py", header + w.function("retry", a.ask("retry")) + w.function("backoff", a.prompt))
    r.commit()
    r.prov("settle")
    r.git("switch", "-q", "main")
    r.git("branch", "-qD", "abandoned")
    r.write("net.py", header + w.function("audit"))
    r.commit()
    assert set(statuses(r, "net.py")[:5]) <= {"human", "unknown"}  # it may also have been checked out from there
    assert set(statuses(r, "net.py")[5:12]) == {"human"}


UNFORMATTED = {
    "ruff": (
        "m.py",
        "def {n}(request,   retries = 3):\n  options = {{'{n}_timeout':30,'{n}_verify':True,'{n}_headers':"
        "{{'accept':'application/json','x-trace':request.trace_id}}}}\n  if (request.{n}_ready): return None\n"
        "  return request.client.send(request.{n}_url,\n      options)\n",
    ),
    "prettier": (
        "m.ts",
        "export function {n}(request: Request,retries=3){{\nconst {n}Options={{'timeout':30,verify:true,headers:"
        "{{accept:'application/json',trace:request.traceId}}}}\nif(!request.{n}Ready){{return null}}\n"
        "return request.{n}Items.map(item=>item.id)\n}}\n",
    ),
    "gofmt": (
        "m.go",
        "func {n}(request *Request,retries int) error {{\n{n}Options:=Options{{Timeout:30,\nVerify{n}:true}}\n"
        "if (request.{n}Ready) {{\nreturn nil\n}}\nreturn request.Send({n}Options);\n}}\n",
    ),
    "rustfmt": (
        "m.rs",
        "fn {n}(request:&Request,retries:u32)->Result<Vec<u64>,Error>{{\nlet {n}_options=Options{{timeout:30,"
        "verify:true,trace:request.trace_id}};\nif request.{n}_ready{{return Ok(vec![]);}}\n"
        "request.{n}_items().iter().filter(|item|item.visible).map(|item|item.identifier).collect()\n}}\n",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("who", ["before the commit", "later", "the agent", "a teammate without prov"])
@pytest.mark.parametrize("formatter", UNFORMATTED)
def test_real_formatters_keep_origins(w, tool, formatter, who):
    file, template = UNFORMATTED[formatter]
    flags = {"ruff": "format -q --no-cache", "prettier": "--write", "gofmt": "-w", "rustfmt": ""}[formatter]
    command = f"{tool(formatter)} {flags} {file}"
    r = w.repo()
    r.write(file, "package main\n\n" * (formatter == "gofmt") + template.format(n="mine"))
    r.commit()
    a = r.agent()
    prompt = a.ask("the second function")
    a.write(r.path / file, r.read(file) + template.format(n="theirs"))
    if who != "before the commit":
        r.commit()
    before = r.read(file)
    if who == "the agent":
        a.ask("the formatting")
        a.bash(command)
    else:
        r.run("sh", "-c", command)
    assert r.read(file) != before
    r.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "Format", GIT_COMMITTER_EMAIL="mate@example.com") if (
        who == "a teammate without prov"
    ) else r.commit()
    start = number(r, "theirs", file)
    for row in json.loads(r.prov("blame", file, "--json"))["lines"]:
        if row["text"].strip():
            said = Answer(row["status"], row["origin"] and row["origin"]["prompt"])
            assert said == (Answer("agent", prompt) if row["line"] >= start else HUMAN), row


def test_agent_starts_in_a_folder_above_the_repository(w):
    r = w.repo(install=False)
    r.prov("install", "--agent", "claude", "--global")
    r.agent(cwd=w.root).adds("retry")
    r.commit()
    r.check_noted()


@pytest.mark.slow
def test_submodule_owns_its_files_and_an_empty_git_folder_owns_nothing(w):
    r, library = w.repo(), w.repo("library", install=False)
    r.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "vendor")
    (r.path / "plain/.git").mkdir(parents=True)
    a = r.agent().adds("retry", file="vendor/retry.py").adds("backoff", file="plain/backoff.py")
    assert line(r, "plain/backoff.py:2")["origin"]["prompt"] == a.prompt
    inner = Repo(w, r.path / "vendor")
    inner.commit()
    inner.check()
    assert line(r, "vendor/retry.py:2")["status"] == "agent"


@pytest.mark.slow
def test_nested_repository_owns_its_files(w):
    r, inner = w.repo(), w.repo("project/tools/inner", install=False)
    a = r.agent().adds("retry", file="tools/inner/retry.py")
    a.ask("backoff")
    a.bash(a.heredoc("backoff", "tools/inner/app.py"))
    assert json.loads(r.prov("status", "--json"))["pending"] == []
    inner.commit()
    inner.check_noted()


@pytest.mark.slow
def test_pending_edits_go_to_another_worktree_which_is_then_moved(w):
    r = w.repo()
    r.git("worktree", "add", "-qb", "side", "../side")
    r.agent().adds("retry")
    r.git("stash", "-q")
    r.git("-C", "../side", "stash", "pop", "-q")
    a = r.agent()
    a.repo = side = Repo(w, w.root / "side")
    a.adds("backoff", before="load")
    quiet(r)
    r.git("worktree", "move", "../side", "../moved")
    side.path = w.root / "moved"
    side.commit()
    side.check_noted()


@pytest.mark.slow
def test_repository_is_moved_and_reached_by_a_symlink(w):
    r = w.repo()
    r.agent().adds("retry")
    r.prov("settle")
    r.path = r.path.rename(w.root / "moved")
    (w.root / "link").symlink_to(r.path)
    linked = Repo(w, w.root / "link")
    linked.agent().adds("backoff", before="load")
    linked.commit()
    r.check()


def test_pending_edits_belong_to_their_worktree(w):
    r = w.repo()
    r.git("worktree", "add", "-qb", "side", "inner/side")
    side = Repo(w, r.path / "inner/side")
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry", "inner/side/app.py"))
    assert json.loads(r.prov("status", "--json"))["pending"] == []
    assert [file["path"] for file in json.loads(side.prov("status", "--json"))["pending"]] == ["app.py"]


@pytest.mark.parametrize("encoding", ["gbk", "latin-1", "utf-8-sig"])
def test_other_encodings_and_mixed_line_ends(w, encoding):
    r = w.repo()
    word = "报告" if encoding == "gbk" else "café"
    (r.path / "old.txt").write_bytes(f"{word} one\r\n{word} two\rstill two\n{word} three".encode(encoding))
    r.commit()
    a = r.agent()
    a.ask("the second line")
    a.bash("sed -i 2s/still/yet/ old.txt")
    assert statuses(r, "old.txt") == ["human", "agent", "human"]
    r.commit()
    assert statuses(r, "old.txt") == ["human", "agent", "human"]
    assert "yet two" in r.prov("log", "old.txt:2") and r.prov("blame", "old.txt").count("\n") == 3


@pytest.mark.parametrize("committed", [False, True])
def test_an_editor_adds_a_bom_and_crlf_and_drops_the_final_newline(w, committed):
    r = w.repo()
    r.agent().adds("retry", file="retry.py")
    if committed:
        r.commit()
    r.write("retry.py", "\ufeff" + r.read("retry.py").rstrip().replace("\n", "\r\n"))
    assert statuses(r, "retry.py") == ["agent"] * 7
    r.commit()
    assert statuses(r, "retry.py") == ["agent"] * 7


def test_file_that_git_checks_out_as_utf16(w):
    r = w.repo()
    r.agent().adds("retry", file="retry.py")
    r.commit()
    r.write(".gitattributes", "retry.py working-tree-encoding=UTF-16\n")
    (r.path / "retry.py").unlink()
    r.git("restore", "retry.py")
    r.commit()
    assert set(statuses(r, "retry.py")) == {"agent"}


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["C", "en_US.ISO-8859-1"])
def test_paths_do_not_depend_on_the_locale(w, tool, locale):
    r = w.repo()
    if locale != "C" and r.run(tool("localedef"), "-ien_US", "-fISO-8859-1", f"../{locale}", check=False).returncode:
        pytest.skip("the sources of locales are not installed")
    w.env |= {"LOCPATH": str(w.root), "LC_ALL": locale}
    a = r.agent().adds("retry", file="données/報告.py")
    a.ask("backoff")
    a.bash(a.heredoc("backoff", "café.py"))
    r.commit()
    r.check(notes_alone=False)
    del w.env["LC_ALL"]
    r.refs_only().check(notes_alone=False)


@pytest.mark.slow
def test_paths_that_git_quotes_and_a_thousand_of_them(w):
    r = w.repo()
    names = ['say "hi".txt', "tab\there.txt", "new\nline.txt", "back\\slash.txt", ":magic.txt", "caf\udce9.txt"]
    names += [f"many/{n}.txt" for n in range(1000)]
    (w.root / "make.py").write_text(
        f"import os\nos.mkdir('many')\nfor n, name in enumerate({names!a}): open(name, 'w').write(f'line {{n}}\\n')"
    )
    a = r.agent()
    a.ask("the files")
    a.bash(f"{shutil.which('python3')} ../make.py")
    r.commit()
    for name in (*names[:6], names[-1]):
        assert statuses(r, "./" + name) == ["agent"], name
    assert len(json.loads(note(r))["files"]) == len(names)


def test_binary_files_are_skipped(w):
    r = w.repo()
    a = r.agent()
    a.ask("the logo")
    a.bash(r"printf 'PNG\0\1\2' > logo.png")
    r.commit()
    assert "logo.png" not in note(r)


def test_notes_hold_no_fingerprint_of_secrets_or_filtered_files(w):
    r = w.repo()
    r.write(".gitattributes", "vault.txt filter=same\n")
    r.git("config", "filter.same.clean", "cat")
    a = r.agent()
    a.ask("the settings")
    a.write(r.path / "vault.txt", "pin 1234\n")
    a.write(r.path / "settings.py", 'URL = "postgres://app:hunter2hunter2@db/prod"\n')
    r.commit()
    files = json.loads(note(r))["files"]
    assert "prints" not in files["vault.txt"] and "prints" not in files["settings.py"]
    assert statuses(r, "vault.txt") == statuses(r, "settings.py") == ["agent"]


def test_queries_never_write_the_users_index(w):
    r = w.repo()
    r.agent().adds("retry", file="retry.py")
    subprocess.run(["touch", r.path / "app.py"], check=True)
    before = (r.path / ".git/index").read_bytes()
    r.prov("status")
    r.prov("blame", "retry.py")
    assert (r.path / ".git/index").read_bytes() == before


@pytest.mark.parametrize("file", ["new.py", "app.py"])
def test_a_command_writes_a_file_and_stashes_it_with_untracked_files(w, file):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry", file) + "git stash -qu")
    a.stop()
    r.git("stash", "pop", "-q")
    r.commit()
    r.check()


def test_old_stash_under_newer_ones_does_not_attach(w):
    r = w.repo()
    r.agent().changes("price")
    r.git("stash", "-q")
    for n in range(4):
        r.person_adds(f"p{n}")
        r.git("stash", "-q")
    r.person_changes("price")
    r.commit()
    r.check()


def test_a_full_request_that_opens_with_please_brings_no_unrelated_prompt(w):
    r = w.repo()
    a = r.agent()
    a.say("Draft the notice about closing the Lisbon office next spring")
    a.say("Please add a retry helper with three attempts for the payment gateway client")
    a.insert("retry")
    a.stop()
    r.commit()
    r.prov("settle")
    assert "Lisbon" not in r.git("notes", "--ref", "prompts", "show")


@pytest.mark.slow
def test_import_from_an_abandoned_branch_is_not_inherited_though_the_file_is_the_same(w):
    r = w.repo()
    text = r.read("app.py")
    r.git("switch", "-qc", "attempt")
    a = r.agent().adds("retry", file="retry.py")
    a.edit(r.path / "app.py", "def load(", "import logging\ndef load(")
    r.commit()
    r.git("switch", "-q", "main")
    time.sleep(1)  # two commits of one second with a file in common are one commit, filtered
    r.write("app.py", text.replace("def load(", "import logging\ndef load("))
    r.commit()
    assert statuses(r, "app.py")[0] == "unknown"  # `git checkout attempt -- app.py` would leave the same


@pytest.mark.slow
def test_recording_in_a_blobless_clone_needs_no_older_text(w):
    origin = w.repo()
    for name in ("audit", "notify"):
        origin.person_adds(name)
        origin.commit()
    origin.git("config", "uploadpack.allowFilter", "true")
    r = Repo(w, w.root / "blobless")
    origin.git("clone", "-q", "--filter=blob:none", f"file://{origin.path}", str(r.path))
    r.git("remote", "set-url", "origin", str(w.root / "offline"))
    r.prov("install", "--agent", "claude")
    a = r.agent().adds("retry")
    r.person_adds("export")
    a.adds("backoff", before="price")
    r.commit()
    r.prov("settle")
    assert len(json.loads(note(r))["turns"]) == 2


def test_an_insertion_among_repeated_lines_is_noted_where_blame_puts_it(w):
    """Blame ignores the files' common end in blocks of 1,024 bytes, so its hunk cannot slide as far down."""
    r = w.repo()
    ending = "".join(f"    assert_equal(response.header_{n}, expected.header_{n})\n" for n in range(24))
    first, second = (f"def test_{name}_request():\n{ending}\n" for name in ("first", "second"))
    r.write("cases.py", first + "def finish():\n    pass\n")
    r.commit()
    a = r.agent()
    a.ask("another case")
    a.edit(r.path / "cases.py", "def finish", second + "def finish")
    r.commit()
    assert statuses(r, "cases.py").count("agent") == second.count("\n")
