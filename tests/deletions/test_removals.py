"""Which call a note names for deleted lines, and when it names none."""

import json
import random
import subprocess

import pytest
import release
from hypothesis import given, settings
from hypothesis import strategies as st

from prov.capture import sed_deletions
from prov.store.note import BadNote, Call, File, Note, Removal, Turn
from prov.store.note_json import decode, encode
from prov.store.note_merge import merge

pytestmark = pytest.mark.slow

WHY = "Delete the price helper: it mixed up two customers' discounts"


def deleted(repo, file="app.py", *args):
    return json.loads(repo.prov("log", file, "--deleted", *args, "--json"))["removals"]


def who(repo, name="price", file="app.py"):
    """The prompt behind each deletion of a function, newest first."""
    return [each["origin"] and each["origin"]["prompt"] for each in deleted(repo, file, f"def {name}(")]


def agent_deletes(repo, name="price", prompt=WHY, file="app.py", agent=None):
    agent = agent or repo.agent()
    agent.say(prompt)
    agent.edit(repo.path / file, repo.source(name, file), "")
    agent.stop()
    return agent


def agent_runs(repo, command, prompt=WHY):
    agent = repo.agent()
    agent.say(prompt)
    agent.bash(command)
    agent.stop()


def person_deletes(repo, name="price", file="app.py"):
    repo.write(file, repo.read(file).replace(repo.source(name, file), ""))


def note_of(repo):
    return repo.git("notes", "--ref", "prompts", "show", "HEAD")


def test_a_commit_that_only_deletes(w):
    r = w.repo()
    source = r.source("price")
    agent_deletes(r)
    [pending] = deleted(r)
    assert (pending["commit"], pending["origin"]["prompt"]) == (None, WHY)
    commit = r.commit()
    [found] = deleted(r)
    assert (found["commit"], found["ranges"], found["lines"]) == (commit, [[10, 18]], 9)
    assert found["text"] == source.split("\n")[:-1]
    assert json.loads(r.prov("show", "--json"))["removals"] == [found] == deleted(r.refs_only())
    assert source.split("\n")[1].strip() not in note_of(r)


@pytest.mark.parametrize("command", ["rm lib/old.py", "git rm -q lib/old.py", "rm -r lib", "cd lib && rm *.py"])
@pytest.mark.parametrize("hooked", [True, False])
def test_a_command_deletes_a_file(w, command, hooked):
    r = w.repo(install=False)
    r.person_adds("old", file="lib/old.py")
    r.commit()
    if hooked:
        r.install()
    agent_runs(r, command)
    r.commit()
    if not hooked:
        r.prov("backfill", "--yes")
    [found] = json.loads(r.prov("log", "lib/old.py", "--json"))["removals"]
    assert (found["origin"]["prompt"], found["whole_file"]) == (WHY, True)


def test_a_command_that_failed_deleted_nothing_in_backfill(w):
    r = w.repo(install=False)
    agent_runs(r, "false && rm app.py")
    r.git("rm", "-q", "app.py")
    r.commit()
    r.prov("backfill", "--yes")
    assert who(r) == [None]


@pytest.mark.parametrize("script", ["10,18d", "'/^def price(/,/^$/d'"])
@pytest.mark.parametrize("hooked", [True, False])
def test_sed_deletes_lines(w, script, hooked):
    r = w.repo(install=hooked)
    agent_runs(r, f"sed -i.bak {script} app.py && rm app.py.bak")
    person_deletes(r, "load")
    r.commit()
    if not hooked:
        r.prov("backfill", "--yes")
    assert (who(r), who(r, "load")) == ([WHY], [None])


@pytest.mark.parametrize("script", ["2d", "2,1d", "2,$d", "/b.(/d;4d", "/^a/,/a/d", "/c$/,2d", r"/b\.(/d", "3,9d"])
def test_a_transcripts_sed_is_followed_as_sed_runs_it(script):
    text = b"a\nb.(\nbx(c\na\nd\n"
    expected = subprocess.run(["sed", script], input=text, capture_output=True, check=True).stdout
    assert sed_deletions.after(f"sed -i '{script}' src/f.py", "src/f.py", text) == expected


@pytest.mark.parametrize("arguments", ["'s/a/b/' f.py", "'/a*/d' f.py", "-E '/(a)/d' f.py", "1d other.py"])
def test_another_sed_is_not_followed(arguments):
    assert sed_deletions.after(f"sed -i {arguments}", "f.py", b"a\n") is None


def test_backfill_gives_lines_to_the_edit_that_deleted_them_before_their_file_went(w):
    r = w.repo(install=False)
    agent_deletes(r)
    agent_runs(r, "rm app.py", "Drop the app")
    r.commit()
    r.prov("backfill", "--yes")
    assert (who(r), who(r, "load")) == ([WHY], ["Drop the app"])


def test_backfill_notes_an_edit_that_only_deletes(w):
    r = w.repo(install=False)
    agent_deletes(r)
    person_deletes(r, "load")
    r.commit()
    r.prov("backfill", "--yes")
    assert (who(r), who(r, "load")) == ([WHY], [None])


def test_neighbouring_deletions_keep_their_own_common_lines(w):
    r = w.repo()
    agent_deletes(r)
    agent_deletes(r, "save", "Drop save")
    person_deletes(r, "load")
    r.person_adds("other", file="other.py")
    r.commit()
    found = [(each["ranges"], each["origin"] and each["origin"]["prompt"]) for each in deleted(r)]
    assert found == [([[1, 9]], None), ([[10, 18]], WHY), ([[19, 27]], "Drop save")]


def test_a_line_goes_to_the_call_that_deleted_it_and_not_to_one_that_altered_it(w):
    r = w.repo()
    agent_deletes(r, agent=r.agent().changes("price"))
    r.commit()
    assert [(each["lines"], each["origin"]["prompt"]) for each in deleted(r)] == [(9, WHY)]


def test_altering_moving_formatting_and_renaming_delete_nothing(w):
    r = w.repo()
    a = r.agent().changes("load")
    a.say("Tidy up")
    source = r.source("price")
    a.edit(r.path / "app.py", source, "")
    a.write(r.path / "prices.py", source)
    a.bash(f"python3 {w.root}/format.py app.py")
    a.stop()
    r.commit()
    agent_runs(r, "mv app.py main.py")
    r.commit()
    assert deleted(r, "main.py") == []
    assert "renamed it to main.py" in r.run("prov", "log", "app.py", check=False).stderr


def test_a_move_that_is_committed_in_halves_is_no_calls_deletion(w):
    r = w.repo()
    a = r.agent()
    a.say("Move price")
    a.write(r.path / "prices.py", r.source("price"))
    a.edit(r.path / "app.py", r.source("price"), "")
    a.stop()
    r.git("commit", "-qm", "Half", "app.py")
    assert who(r) == [None]


def test_a_person_deletes_from_one_of_many_files_that_an_agent_moved(w):
    r = w.repo()
    for number in range(50):
        r.write(f"old/{number}.py", w.function(f"first{number}") + w.function(f"second{number}") + w.function("last"))
    r.commit()
    agent_runs(r, "mv old new")
    person_deletes(r, "first0", "new/0.py")
    r.commit()
    assert who(r, "first0", "new/0.py") == [None]


def test_deletions_from_a_file_with_crlf_line_ends(w):
    r = w.repo()
    r.write("app.py", r.read("app.py").replace("\n", "\r\n"))
    r.commit()
    agent_runs(r, "sed -i.bak 10,18d app.py && rm app.py.bak")
    r.commit()
    assert who(r) == [WHY]


def test_a_rebase_keeps_a_deletion_of_lines_that_were_altered_upstream(w):
    r = w.repo()
    r.git("switch", "-qc", "topic")
    agent_deletes(r)
    r.commit()
    r.git("switch", "-q", "main")
    r.person_changes("price")
    r.commit()
    r.git("rebase", "-q", "-X", "theirs", "main", "topic")
    assert [(each["lines"], each["origin"]["prompt"]) for each in deleted(r)] == [(9, WHY)]


def test_a_person_deletes_from_a_file_that_an_agent_renamed(w):
    r = w.repo()
    agent_runs(r, "mv app.py main.py")
    person_deletes(r, file="main.py")
    r.commit()
    assert who(r, file="main.py") == [None]


def restored_by_a_revert(r):
    r.commit()
    r.git("revert", "--no-edit", "HEAD")


def restored_by_the_agent(r):
    agent_runs(r, "git checkout -- app.py", "Undo that")


def restored_before_another_edit(r):
    r.git("restore", "app.py")
    r.agent().changes("load")


@pytest.mark.parametrize("restore", [restored_by_a_revert, restored_by_the_agent, restored_before_another_edit])
def test_a_person_deletes_what_had_come_back(w, restore):
    r = w.repo()
    agent_deletes(r)
    restore(r)
    person_deletes(r)
    r.commit()
    assert who(r)[0] is None


def test_a_person_deletes_what_an_amend_had_brought_back(w):
    r = w.repo()
    agent_deletes(r).adds("other", file="other.py")
    r.commit()
    r.git("checkout", "HEAD~", "app.py")
    r.commit("--amend")
    person_deletes(r)
    r.commit("--amend", "-m", "Price is unused")
    assert who(r) == [None]


def test_a_squash_of_a_deletion_its_revert_and_a_persons_deletion(w):
    r = w.repo()
    agent_deletes(r).adds("other", file="other.py")
    r.commit()
    r.git("checkout", "HEAD~", "app.py")
    r.commit()
    person_deletes(r)
    r.person_adds("third", file="third.py")  # or else a squash within the second is the first commit over again
    r.commit()
    assert who(r) == [None, WHY]
    r.git("rebase", "-qi", "HEAD~3", GIT_SEQUENCE_EDITOR="sed -i '2,3s/^pick/fixup/'")
    assert who(r) == [None]


def test_a_person_deletes_part_of_a_file_whose_deletion_was_undone(w):
    r = w.repo()
    agent_runs(r, "rm app.py")
    r.git("restore", "app.py")
    person_deletes(r)
    r.commit()
    assert who(r) == [None]


def test_a_person_deletes_what_an_undone_call_had_replaced(w):
    r = w.repo()
    a = r.agent()
    a.say("Replace price")
    a.edit(r.path / "app.py", r.source("price"), "class Tariff(AbstractTariff):\n    currency_code = 'EUR'\n")
    a.stop()
    r.git("restore", "app.py")
    person_deletes(r)
    r.commit()
    assert who(r) == [None]


def test_one_call_is_committed_in_two_parts(w):
    r = w.repo()
    first_part = r.read("app.py").replace(r.source("load"), "")
    a = r.agent()
    a.say(WHY)
    a.write(r.path / "app.py", r.source("price"))
    a.stop()
    whole = r.read("app.py")
    r.write("app.py", first_part)
    r.commit()
    r.write("app.py", whole)
    r.commit()
    assert who(r, "load") == who(r, "save") == [WHY]


def host_squashes(w, r):
    """Returns a fresh clone, which never had the branch."""
    r.git("push", "-q", "origin", "topic")
    r.prov("push")
    host = w.clone("host", install=False)
    host.person_adds("newer")
    host.commit()
    host.git("merge", "-q", "--squash", "origin/topic")
    host.commit()
    host.git("push", "-q", "origin", "main", ":topic")
    fresh = w.clone("fresh", "--no-tags")
    fresh.prov("fetch")
    return fresh


def test_a_hosts_squash_of_a_branch_that_is_gone(w):
    r = w.team("--enable-push", "origin")
    r.person_adds("extra", before="save")
    r.commit()
    r.git("push", "-q")
    r.git("switch", "-qc", "topic")
    agent_deletes(r)
    r.commit()
    agent_deletes(r, "save", "Drop save")
    r.commit()
    fresh = host_squashes(w, r)
    assert (who(fresh), who(fresh, "save")) == ([WHY], ["Drop save"])


def test_an_abandoned_branch_does_not_explain_a_persons_deletion(w):
    r = w.repo()
    r.git("switch", "-qc", "abandoned")
    agent_deletes(r).adds("other", file="other.py")
    r.commit()
    r.git("switch", "-q", "main")
    person_deletes(r)
    r.person_adds("unrelated")
    r.commit()
    assert who(r) == [None]


def test_gc_keeps_the_note_of_a_deletion_that_a_host_may_yet_squash(w):
    r = w.repo()
    r.git("switch", "-qc", "topic")
    agent_deletes(r)
    commit = r.commit()
    assert who(r) == [WHY]
    r.git("switch", "-q", "main")
    r.git("branch", "-qD", "topic")
    r.git("reflog", "expire", "--expire=now", "--all")
    r.prov("gc")
    assert WHY in r.git("notes", "--ref", "prompts", "show", commit)


def test_a_private_turns_deletion_has_no_record_for_others(w):
    r = w.team("--enable-push", "origin")
    r.git("switch", "-qc", "topic")
    agent_deletes(r, prompt=f"# prov:private\n{WHY}")
    r.commit()
    assert WHY in who(r)[0]
    assert json.loads(r.prov("pr", "main..HEAD", "--json"))["removals"] == []
    assert not r.git_holds("discounts") and '"removed":[' not in note_of(r)


def test_provignore_and_secrets_apply(w):
    r = w.repo()
    r.write(".provignore", "discounts\n")
    r.write("keys.py", 'AWS_SECRET = "AKIA' + 'IOSFODNN7QXAMPLE"\n')
    r.commit()
    agent_runs(r, "rm keys.py")
    r.commit()
    assert deleted(r, "keys.py")[0]["origin"]["prompt"].startswith("Delete the price helper")
    assert "discounts" not in note_of(r)
    assert json.loads(note_of(r))["files"]["keys.py"]["removed"] == [[1, 1, 0, 0]]


def test_the_released_prov_reads_the_note_and_its_merge_loses_nothing(w):
    old = str(release.unpack(w.root / "released"))
    r = w.team("--enable-push", "origin")
    agent = agent_deletes(r).adds("added")
    r.commit()
    r.git("push", "-q")
    r.prov("push")
    mate = w.clone("mate", install=False)
    mate.run(old, "fetch")
    answer = mate.run(old, "log", "app.py:10", "--json")
    assert (json.loads(answer.stdout)["lines"][0]["origin"]["prompt"], answer.stderr) == (agent.prompt, "")

    fuller = json.loads(note_of(mate))
    for turn in fuller["turns"]:
        turn["also"] = ["And be quick"]
    mate.git("notes", "--ref", "prompts", "add", "-f", "-m", json.dumps(fuller), "HEAD")
    mate.run(old, "install", "--agent", "claude", "--enable-push", "origin")
    mate.run(old, "push")
    on_remote = ("-C", str(w.root / "origin.git"), "notes", "--ref", "prompts", "show", "main")
    assert "be quick" in r.git(*on_remote) and WHY not in r.git(*on_remote)
    r.prov("fetch")
    assert who(r) == [WHY]
    r.prov("push")
    assert "be quick" in r.git(*on_remote) and WHY in r.git(*on_remote)


# Random deletions, through random rewrites


def amend(r, chance):
    r.person_adds(f"amended{chance.randrange(10**6)}", before="load")
    r.commit("--amend")


def advance_main(r, chance):
    r.git("switch", "-q", "main")
    r.person_adds(f"upstream{chance.randrange(10**6)}", before="last")
    r.commit()


def rebase(r, chance):
    advance_main(r, chance)
    r.git("rebase", "-q", "main", "topic")


def squash(r, chance):
    r.git("rebase", "-qi", "main", GIT_SEQUENCE_EDITOR="sed -i '2,$s/^pick/fixup/'")


def cherry_pick(r, chance):
    commits = r.git("rev-list", "--reverse", "main..topic").split()
    advance_main(r, chance)
    r.git("switch", "-qC", "topic")
    r.git("cherry-pick", *commits)


def recommit(r, chance):
    r.git("reset", "-q", "main")
    r.commit()


def stash(r, chance):
    r.git("reset", "-q", "main")
    r.git("stash", "-q")
    advance_main(r, chance)
    r.git("switch", "-qC", "topic")
    r.git("stash", "pop", "-q")
    r.commit()


def merge_squash(r, chance):
    advance_main(r, chance)
    r.git("switch", "-qc", "squashed")
    r.git("merge", "-q", "--squash", "topic")
    r.commit()
    r.git("branch", "-qM", "topic")


REWRITES = [amend, rebase, squash, cherry_pick, recommit, stash, merge_squash]


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 24))])
def test_random_deletions_survive_random_rewrites(w, seed):
    chance = random.Random(seed)
    w.random.seed(seed)
    r = w.repo(install=False)
    names = [f"doomed{number}" for number in range(5)]
    r.write("app.py", "".join(map(w.function, ["load", "keep", *names, "spacer", "last"])))
    r.commit()
    r.install()
    r.git("switch", "-qc", "topic")
    truth = {}
    for name in chance.sample(names, 4):
        prompt = chance.choice([f"Remove {name}", f"Remove {name}", None])
        truth |= {line: prompt for line in r.source(name).split("\n") if line and not line.endswith(("ready:", "None"))}
        if prompt:
            agent_deletes(r, name, prompt)
        else:
            person_deletes(r, name)
        if chance.random() < 0.5:
            r.commit()
    if r.git("status", "--porcelain"):
        r.commit()
    for rewrite in chance.sample(REWRITES, 3):
        rewrite(r, chance)
        assert prompts_by_line(r, truth) == truth, rewrite.__name__
    assert prompts_by_line(r.refs_only(), truth) == truth


def prompts_by_line(repo, lines):
    found = {line: each["origin"] and each["origin"]["prompt"] for each in deleted(repo) for line in each["text"]}
    return {line: prompt for line, prompt in found.items() if line in lines}


# The stored form

CALLS = {name: Call(name, "turn", time) for time, name in enumerate("abc")}


@st.composite
def notes(draw):
    removals = []
    start = 1
    for gap, size in draw(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 5)), min_size=1, max_size=4)):
        removals.append(Removal(start + gap, size, draw(st.sampled_from("abc")), draw(st.integers(0, 2**32 - 1))))
        start += gap + size
    return Note({"a.py": File([], removals=tuple(removals))}, {"turn": Turn("turn", "x", "s", 0)}, CALLS).pruned()


def lines_of(note):
    return [number for removal in note.files["a.py"].removals for number in removal.numbers]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(notes(), notes())
def test_two_versions_merge_alike_in_either_order(one, other):
    merged = merge(one, other)
    assert encode(merged) == encode(merge(other, one))
    assert decode(encode(merged)) == merged
    assert lines_of(merged) == sorted({*lines_of(one), *lines_of(other)})
    assert merge(merged, one) == merged


@pytest.mark.parametrize("row", [[0, 1, 0, 0], [1, 10**9, 0, 0], [1, 1, 7, 0], [1, "2", 0, 0], [1, 1], "text"])
def test_a_bad_removal_makes_a_bad_note(row):
    body = {"version": 2, "turns": [{"id": "t"}], "calls": [{"id": "a", "turn": 0}], "files": {"a": {"removed": [row]}}}
    with pytest.raises(BadNote):
        decode(json.dumps(body).encode())
