"""Notes quote other turns. Teammates get those quotes, and no word that must stay behind."""

import json
import random

import pytest
from faults import quiet
from test_sync import SHARE, add_note, bare, note, note_on, publish
from world import WORDS, Repo

pytestmark = pytest.mark.slow

CODE = "def fetch(url):\n    for attempt in range(2):\n        time.sleep(SUPPLIER_PAUSE)\n"
WORD = "Quillfeather"
WARNING = f"Keep SUPPLIER_PAUSE at 7 seconds, because {WORD} bans any key that goes faster"
CLOSING = "I sleep for SUPPLIER_PAUSE between attempts, because the supplier bans fast keys."
PROMPT = "Make fetch try again when the first request to the supplier fails, and leave the other modules as they are"


def talk(agent, prompt, file="", code=CODE, closing="Done."):
    agent.say(prompt)
    if file:
        agent.write(agent.repo.path / file, code)
    agent.stop(closing)


def origin(repo, place="client.py:3"):
    return json.loads(repo.prov("log", place, "--json"))["lines"][0]["origin"]


def reasons(repo, place="client.py:3"):
    """Other than the prompt."""
    return [reason["text"] for reason in origin(repo, place)["reasons"] if reason["text"] != PROMPT]


def present_notes(repo):
    return repo.git("grep", "-h", "", "refs/notes/prompts")


def sync(repo):
    repo.git("pull", "-q", "--rebase")
    repo.prov("fetch")
    repo.prov("push")
    quiet(repo)


def push_by_git(repo):
    repo.git("push", "-q", "origin", "HEAD")
    quiet(repo)


def quoted_work(w, warning_has_commit=True):
    """The second commit's note quotes an earlier turn. All is pushed."""
    r = w.team(*SHARE)
    a = r.agent()
    first = None
    if warning_has_commit:
        talk(a, WARNING, "limits.py", "SUPPLIER_PAUSE = 7  # seconds between two requests\n")
        first = r.commit()
    else:
        talk(a, WARNING)
    talk(a, PROMPT, "client.py")
    second = r.commit()
    publish(r)
    quiet(r)
    assert WORD in note_on(bare(w), second)
    return r, a, first, second


class Released(Repo):
    """A clone in which a teammate runs the released prov."""

    def __init__(self, w, program, repo):
        super().__init__(w, repo.path)
        self.program = program

    def prov(self, *args):
        return self.run(str(self.program), *args).stdout


def released_clone(w, released):
    old = Released(w, released, w.clone("old", install=False))
    old.install(*SHARE)
    sync(old)
    return old


# What goes


def test_a_teammate_gets_the_same_reasons_and_the_dry_run_shows_them(w):
    r = w.team(*SHARE)
    a = r.agent()
    talk(a, WARNING)
    talk(a, "My landlord raised the rent. What now?", closing="Ask, because landlords often bargain.")
    talk(a, PROMPT, "client.py", closing=CLOSING)
    r.commit()
    r.git("push", "-q", "--no-verify")
    assert WARNING in " ".join(r.prov("push", "--dry-run").split())
    r.prov("push")
    mate = w.clone("mate")
    mate.prov("fetch")
    assert set(reasons(mate)) == {WARNING, CLOSING} and origin(mate) == origin(r)
    assert not r.git_holds("landlord")


def test_personal_talk_stays_though_the_code_has_its_words(w):
    r = w.repo()
    a = r.agent()
    talk(a, "I can't sleep, and this is my third attempt to quit", closing="Sleep helps, since each attempt is hard.")
    talk(a, "The supplier bans a fetch attempt that comes without a pause", closing="Understood.")
    talk(a, PROMPT, "client.py")
    r.commit()
    assert reasons(r) == ["The supplier bans a fetch attempt that comes without a pause"]
    assert not r.git_holds("quit") and not r.git_holds("is hard")


def test_a_quote_of_unpushed_work_goes_once_that_is_pushed(w):
    r = w.team(*SHARE)
    a = r.agent()
    r.git("switch", "-qc", "experiment")
    talk(a, WARNING, "limits.py", "SUPPLIER_PAUSE = 7  # seconds between two requests\n")
    r.commit()
    r.git("switch", "-q", "main")
    talk(a, PROMPT, "client.py")
    commit = r.commit()
    publish(r)
    assert reasons(r) == [WARNING] and PROMPT in note_on(bare(w), commit) and not bare(w).git_holds(WORD)
    as_agent = r.run(str(w.prov), "log", "client.py:3", "--json", CLAUDECODE="1").stdout
    r.prov("pr", "HEAD~..HEAD", "--html", str(w.root / "site"))
    site = "".join(page.read_text() for page in (w.root / "site").rglob("*.html"))
    for shown in (as_agent, site, r.prov("pr", "HEAD~..HEAD")):
        assert "Make fetch try again" in shown and WORD not in shown
    assert r.run("git", "push", "--mirror", "origin", check=False).returncode and not bare(w).git_holds(WORD)
    r.git("push", "-q", "origin", "experiment")
    quiet(r)
    assert WORD in note_on(bare(w), commit)


def test_a_local_agent_gets_the_reasons_for_uncommitted_work(w):
    r = w.repo()
    a = r.agent()
    talk(a, WARNING)
    talk(a, PROMPT, "client.py")
    assert WARNING in r.run(str(w.prov), "log", "client.py:3", "--json", CLAUDECODE="1").stdout


def test_quotes_are_redacted_and_the_gate_holds_back_one_with_a_new_secret(w):
    r = w.team(*SHARE)
    a = r.agent()
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    talk(a, f"{WARNING}, such as {token}")
    talk(a, PROMPT, "client.py")
    r.commit()
    assert WORD in reasons(r)[0] and not r.holds(token)
    r.git("push", "-q", "--no-verify")
    r.write(".provignore", WORD + "\n")
    held = r.run(str(w.prov), "push", check=False)
    assert held.returncode and "in the quote of commit" in held.stderr and not bare(w).git_holds(WORD)
    r.prov("redact-history", "--secrets")
    r.prov("push")
    assert PROMPT in present_notes(bare(w)) and not bare(w).git_holds(WORD) and not r.git_holds(WORD)


def test_a_closing_message_after_the_agents_own_push_follows_it(w):
    r = w.team(*SHARE)
    a = r.agent()
    a.say(PROMPT)
    a.write(r.path / "client.py", CODE)
    a.bash("git add -A && git commit -qm Retry && git push -q")
    quiet(r)
    assert PROMPT in present_notes(bare(w))
    a.stop(CLOSING)
    push_by_git(r)
    mate = w.clone("mate")
    mate.prov("fetch")
    assert reasons(mate) == [CLOSING]


def test_a_closing_message_that_the_transcript_gets_after_the_last_hook_goes_with_the_next_push(w):
    r = w.team(*SHARE)
    a = r.agent()
    talk(a, PROMPT, "client.py")
    r.commit()
    publish(r)
    quiet(r)
    a.think(CLOSING)
    push_by_git(r)
    assert CLOSING in present_notes(bare(w))


# What is taken back


def stir(r, a):
    """All that writes notes anew."""
    talk(a, "Make upload try again too", "upload.py", CODE.replace("fetch", "upload"))
    r.commit()
    r.git("commit", "-q", "--amend", "-m", "Reworded")
    r.git("rebase", "-q", "--force-rebase", "HEAD~2", GIT_COMMITTER_DATE="2030-01-01T00:00:00Z")
    r.prov("backfill", "--yes")
    r.prov("reindex")
    r.git("push", "-qf", "--no-verify")
    r.prov("push")
    quiet(r)


REMOVALS = {
    "mark-private": lambda r, a, first: r.prov("mark-private", first),
    "redact-history": lambda r, a, first: r.prov("redact-history", WORD),
    "the mark": lambda r, a, first: talk(a, "# prov:private session"),
}


@pytest.mark.parametrize("how", [pytest.param(how, marks=[pytest.mark.slow] * (how == "the mark")) for how in REMOVALS])
def test_a_removal_takes_the_turns_quotes_from_every_note_and_clone(w, how):
    r, a, first, _ = quoted_work(w)
    mate = w.clone("mate")
    sync(mate)
    assert reasons(mate) == [WARNING]
    REMOVALS[how](r, a, first)
    quiet(r)
    sync(r)
    sync(mate)
    stir(r, a)
    sync(mate)
    for repo in (r, mate, bare(w)):
        assert WORD not in present_notes(repo)
    assert WORD not in mate.prov("log", "client.py:3", "--json") + mate.prov("search", "supplier pause", "--json")


@pytest.mark.parametrize("how", ["mark-private", "redact-history"])
def test_after_the_remote_is_replaced_no_object_holds_the_quote(w, how):
    r, _, first, _ = quoted_work(w)
    mate = w.clone("mate")
    sync(mate)
    r.prov(how, first if how == "mark-private" else WORD, "--replace-remote")
    quiet(r)
    sync(mate)
    assert not r.git_holds(WORD) and not mate.holds(WORD)
    assert WORD not in bare(w).git("log", "-p", "--all")


def test_a_teammate_redacts_a_quote_of_a_turn_that_has_no_note(w):
    r, a, _, second = quoted_work(w, warning_has_commit=False)
    mate = w.clone("mate")
    sync(mate)
    assert json.loads(mate.prov("redact-history", WORD, "--json"))["commits"] == [second]
    sync(mate)
    sync(r)
    stir(r, a)
    assert WORD not in present_notes(r) + present_notes(bare(w)) and origin(r)["prompt"] == PROMPT


def test_a_teammates_redaction_takes_a_title_that_they_never_saw(w):
    r = w.team(*SHARE)
    a = r.agent()
    offer = "Shall I make `fetch` in client.py sleep for SUPPLIER_PAUSE too?"
    talk(a, WARNING, "limits.py", "SUPPLIER_PAUSE = 7  # seconds between two requests\n", closing=offer)
    r.commit()
    publish(r)
    talk(a, "yes", "client.py")
    r.commit()
    assert WORD in origin(r)["title"]
    mate = w.clone("mate")
    sync(mate)
    mate.prov("redact-history", WORD)
    sync(mate)
    r.prov("fetch")
    publish(r)
    assert origin(r)["title"] == "yes" and WORD not in present_notes(r) + present_notes(bare(w))


# With the released prov in the team


@pytest.mark.parametrize("how", ["mark-private", "redact-history"])
@pytest.mark.parametrize("who", ["old", "new"])
def test_a_removal_holds_whichever_release_makes_it(w, released, who, how):
    r, a, first, _ = quoted_work(w)
    old = released_clone(w, released)
    assert origin(old)["prompt"] == PROMPT
    remover = old if who == "old" else r
    remover.prov(how, first if how == "mark-private" else WORD)
    quiet(r)
    for repo in (remover, r, old, r):
        sync(repo)
    assert all(WORD not in present_notes(repo) for repo in (r, old, bare(w)))
    stir(r, a)
    sync(old)
    sync(r)
    assert all(WORD not in present_notes(repo) for repo in (r, old, bare(w)))


def test_the_released_prov_merges_a_note_with_quotes_and_they_return_to_their_calls(w, released):
    r = w.team(*SHARE)
    a = r.agent()
    talk(a, WARNING)
    talk(a, PROMPT, "client.py", closing=CLOSING)
    talk(a, "Cap uploads", "upload.py", "CHUNK_SIZE = 4096\n", "CHUNK_SIZE is small, because the proxy drops more.")
    r.person_adds("missed", file="missed.py")
    commit = r.commit()
    publish(r)
    before = [origin(r), origin(r, "upload.py:1")]
    assert all(each["reasons"] for each in before)
    old = Released(w, released, w.clone("old", install=False))
    old.install(*SHARE)
    add_note(old, commit, note("0", "A turn that sorts before the others", "missed.py"))
    sync(old)
    assert "sorts before" in note_on(bare(w), commit)
    assert [origin(old)["prompt"], origin(old, "upload.py:1")["prompt"]] == [PROMPT, "Cap uploads"]
    sync(r)
    sync(old)
    mate = w.clone("mate")
    sync(mate)
    assert [origin(mate), origin(mate, "upload.py:1")] == before and "sorts before" in note_on(mate, commit)


# A second backfill


def noted_by_release(w, released, how):
    """A pushed commit whose note the released prov wrote, in a repository that has since been upgraded."""
    r = w.repo(install=False)
    r.git("remote", "add", "origin", str(bare(w).path))
    r.git("push", "-qu", "origin", "main")
    old = Released(w, released, r)
    if how == "hooks":
        old.install(*SHARE)
    a = r.agent()
    talk(a, WARNING)
    talk(a, PROMPT, "client.py", closing=CLOSING)
    a.say("Delete save: it corrupts the ledger")
    a.edit(r.path / "app.py", r.source("save"), "")
    a.stop()
    commit = r.commit()
    if how == "backfill":
        old.prov("backfill", "--yes")
        old.install(*SHARE)
    publish(old)
    quiet(r)
    r.install(*SHARE)
    return r, a, commit


def origins(repo):
    rows = [row for file in ("app.py", "client.py") for row in json.loads(repo.prov("blame", file, "--json"))["lines"]]
    names = ("turn", "prompt", "evidence")
    return [(row["status"], row["origin"] and [row["origin"][name] for name in names]) for row in rows]


@pytest.mark.parametrize("how", ["hooks", pytest.param("backfill", marks=pytest.mark.slow)])
def test_a_second_backfill_adds_reasons_which_wait_for_prov_push(w, released, how):
    r, _, commit = noted_by_release(w, released, how)
    before = origins(r)
    assert reasons(r) == []
    assert json.loads(r.prov("backfill", "--yes", "--dry-run", "--json"))["reasons"] == [commit] and reasons(r) == []
    assert "1 note already shared stays here until you run `prov push`" in " ".join(r.prov("backfill", "-y").split())
    assert set(reasons(r)) == {WARNING, CLOSING} and origins(r) == before
    assert "corrupts the ledger" in r.prov("log", "app.py", "--deleted")
    assert "Nothing new" in r.prov("backfill", "--yes", "--cross-author")

    r.git("commit", "-q", "--amend", "-m", "Reworded")
    r.git("push", "-qf")
    quiet(r)
    assert PROMPT in note_on(bare(w), r.git("rev-parse", "HEAD"))
    assert not bare(w).git_holds(WORD) and not bare(w).git_holds(CLOSING)
    assert "ledger" not in note_on(bare(w), commit)
    assert WORD in r.prov("push", "--dry-run")
    r.prov("push")
    mate = w.clone("mate")
    mate.prov("fetch")
    assert set(reasons(mate)) == {WARNING, CLOSING} and "ledger" in note_on(mate, commit)


def test_a_redaction_goes_while_what_backfill_added_waits(w, released):
    r, _, commit = noted_by_release(w, released, "hooks")
    r.prov("backfill", "--yes")
    r.prov("redact-history", "try again")
    push_by_git(r)
    assert "Make fetch [REDACTED:custom]" in note_on(bare(w), commit) and not bare(w).git_holds(WORD)


# Random conversations


class Story:
    """One conversation. Each turn has a word of its own, and most give the reason for a constant that the next uses."""

    KINDS = ("work", "work", "unpushed", "advice", "unrelated", "private", "marked", "redacted")
    CHAT = (
        "My landlord {} raised the rent, because the street is popular. What should I do?",
        "I can't sleep, {} says, and this is my third attempt to quit smoking",
        "Write a letter to Dr {}. Dear doctor, I cannot sleep, since I worry about every attempt at the exam.",
    )

    def __init__(self, w, seed):
        self.random = random.Random(seed)
        self.repo = w.team(*SHARE)
        self.agent = self.repo.agent()
        self.words = {kind: [] for kind in self.KINDS}
        self.constants = []
        self.afterwards = []

    def play(self, kind):
        word = "Zq" + "".join(self.random.choices("bcdfghklmnprst", k=4)) + "ia"
        constant = "_".join(self.random.sample(WORDS, 2)).upper()
        self.words[kind].append(word)
        self.constants.append(constant)
        cause = " ".join(self.random.sample(WORDS, 5))  # or each reason would be left out as a repeat of the last
        reason = f"{constant} must be kept, because {word} fails at the {cause}."
        if kind == "unrelated":
            talk(self.agent, self.random.choice(self.CHAT).format(word), closing=f"Be kind to {word}, since it helps.")
        elif kind == "advice":
            talk(self.agent, reason)
        elif kind == "private":
            talk(self.agent, f"{reason} # prov:private", closing=reason)
        else:
            self.commit(kind, word, reason)

    def commit(self, kind, word, reason):
        r = self.repo
        name = self.constants[-1].lower()
        if kind == "unpushed":
            r.git("switch", "-qc", name)
        self.agent.say(self.random.choice([reason, "Add one more client"]))
        for constant in self.constants[-3:]:
            code = f"for attempt in {name}:\n    time.sleep({constant})\n"
            self.agent.write(r.path / name / f"{constant.lower()}.py", code)
        self.agent.stop(reason)
        commit = r.commit()
        r.git("switch", "-q", "main")
        if kind == "marked":
            self.afterwards.append(("mark-private", commit))
        if kind == "redacted":
            self.afterwards.append(("redact-history", word))
        if not self.afterwards and self.random.random() < 0.4:
            publish(r)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_no_word_that_must_stay_leaves_in_any_conversation(w, seed):
    story = Story(w, seed)
    r = story.repo
    opening = story.random.sample(["unpushed", "unrelated"], 2)
    for kind in [*opening, "work", *story.random.choices(story.KINDS, k=4), "work"]:
        story.play(kind)
    for command in story.afterwards:
        r.prov(*command)
    r.prov("backfill", "--yes")
    publish(r)
    quiet(r)
    in_no_object = [word for kind in ("unrelated", "private", "marked", "redacted") for word in story.words[kind]]
    assert [word for word in in_no_object if r.git_holds(word)] == []
    assert [word for word in in_no_object + story.words["unpushed"] if bare(w).git_holds(word)] == []
    assert story.words["work"][0] in present_notes(bare(w))
    assert story.words["unpushed"][0] in r.git("log", "--notes=prompts", "main"), "no note had a quote to hold back"
