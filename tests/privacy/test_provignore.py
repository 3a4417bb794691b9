"""Which versions of `.provignore` count, and how its lines are read."""

import stat
from pathlib import Path

import pytest
from scenarios import SHARE, publish
from test_privacy import bare, turn
from world import Repo as Checkout

from prov.git.repo import Repo
from prov.privacy.redact import WITHHELD, Redactor

GONE = "[REDACTED:custom]"


def redactor(checkout, storing=True):
    """As a hook has it, or else as what shares words does."""
    return Redactor(Repo.holding(str(checkout.path)), storing)


def commit_patterns(checkout, text):
    checkout.write(".provignore", text)
    checkout.commit()


def teammate_pushes(w, text):
    mate = w.clone("mate", install=False)
    commit_patterns(mate, text)
    mate.git("push", "-q")
    return mate


def test_a_word_stays_home_from_a_branch_that_is_older_than_its_pattern(w):
    r = w.team(*SHARE)
    r.git("branch", "older")
    commit_patterns(r, "F[a]lcon\n")
    r.git("switch", "-q", "older")
    turn(r.agent(), "Fix the Falcon invoice", "invoice")
    r.commit()
    publish(r, "older")
    assert bare(w).holds(f"Fix the {GONE} invoice") and not r.holds("Falcon")


@pytest.mark.parametrize("init", [(), ("--ref-format=reftable",), ("--object-format=sha256",), ("-b", "trunk")])
def test_each_move_of_the_default_branch_is_seen(w, init):
    r = w.repo("project", *init)
    default = r.git("branch", "--show-current")
    first = r.git("rev-parse", "HEAD")
    commit_patterns(r, "falcon\n")
    second = r.git("rev-parse", "HEAD")
    r.git("switch", "-qc", "older", first)
    for packed in (False, True):
        for commit, expected in ((first, "falcon"), (second, GONE)):
            r.git("branch", "-f", default, commit)
            if packed:
                r.git("pack-refs", "--all")
            assert redactor(r)("falcon") == expected


def test_a_sparse_checkout(w):
    r = w.repo()
    r.git("switch", "-qc", "topic")
    commit_patterns(r, "falcon\n")
    r.git("sparse-checkout", "set", "--no-cone", "/app.py")
    assert not (r.path / ".provignore").exists() and redactor(r)("falcon") == GONE


def test_a_pattern_that_came_with_a_fetch(w):
    r = w.team()
    teammate_pushes(w, "falcon\n")
    assert redactor(r)("falcon") == "falcon"
    r.git("fetch", "-q")
    assert redactor(r)("falcon") == GONE


def test_a_default_branch_of_any_name(w):
    r = w.team()
    r.git("switch", "-qc", "production")
    commit_patterns(r, "falcon\n")
    r.git("push", "-q", "origin", "production")
    r.git("switch", "-q", "main")
    r.git("branch", "-qD", "production")  # an unmerged local branch counts by itself
    assert redactor(r)("falcon") == "falcon"
    r.git("remote", "set-head", "origin", "production")
    assert redactor(r)("falcon") == GONE


def test_a_partial_clone_downloads_the_patterns_before_sharing_but_not_in_a_hook(w):
    w.team()
    bare(w).git("config", "uploadpack.allowFilter", "true")
    r = w.clone("partial", "--filter=blob:none", install=False)
    teammate_pushes(w, "falcon\n")
    r.git("fetch", "-q")
    assert redactor(r)("falcon") == "falcon"
    bare(w).path.rename(w.root / "away")
    assert "cannot be read" in redactor(r, storing=False).problem()
    (w.root / "away").rename(w.root / "origin.git")
    redact = redactor(r, storing=False)
    assert redact.problem() is None and redact("falcon") == GONE


@pytest.mark.parametrize("name", ["store.git", "store/.git"])
def test_worktrees_of_a_bare_repository(w, name):
    r = w.repo(install=False)
    r.git("branch", "older")
    r.git("branch", "other")
    commit_patterns(r, "falcon\n")
    r.git("clone", "-q", "--bare", ".", str(w.root / name))
    for branch in ("older", "other"):
        Checkout(w, w.root / name).git("worktree", "add", "-q", str(w.root / branch), branch)
    (w.root / "other/.provignore").write_text("heron\n")
    assert redactor(Checkout(w, w.root / "older"))("falcon heron") == f"{GONE} {GONE}"


def test_a_committed_link_is_followed(w):
    r = w.repo()
    r.git("branch", "older")
    r.write("config/words", "falcon\n")
    (r.path / ".provignore").symlink_to("config/words")
    r.commit()
    r.git("switch", "-q", "older")
    assert redactor(r)("falcon") == GONE


def test_only_a_commit_on_the_default_branch_retires_a_pattern(w):
    r = w.team()
    commit_patterns(r, "falcon\nheron\n")
    r.git("push", "-q")
    r.git("switch", "-qc", "topic")
    commit_patterns(r, "heron\n")
    assert redactor(r)("falcon") == GONE
    r.git("switch", "-q", "main")
    r.git("merge", "-q", "topic")
    assert redactor(r)("falcon heron") == f"falcon {GONE}"


def test_a_pattern_holds_before_its_branch_is_merged(w):
    r = w.repo()
    r.git("switch", "-qc", "fix/privacy")
    commit_patterns(r, "falcon\n")
    r.git("switch", "-q", "main")
    assert redactor(r)("falcon") == GONE
    r.git("branch", "-qD", "fix/privacy")
    assert redactor(r)("falcon") == "falcon"


def test_a_bad_pattern_on_another_branch_stops_sharing_and_loses_no_words(w):
    r = w.team(*SHARE)
    teammate_pushes(w, "heron\n(falcon\n")
    r.git("fetch", "-q")
    assert redactor(r)("falcon heron") == f"falcon {GONE}"
    assert redactor(r, storing=False)("falcon heron") == WITHHELD
    assert "origin/main:.provignore:2" in r.run("prov", "push", check=False).stderr
    r.git("switch", "-qc", "mend", "origin/main")
    assert redactor(r)("hello") == WITHHELD
    r.write(".provignore", "heron\nfalcon\n")
    assert redactor(r).problem() is None
    r.commit()
    assert redactor(r).problem() is None


def test_the_cache_is_private_and_may_be_damaged(w):
    r = w.repo()
    commit_patterns(r, "falcon\n")
    r.prov("status")
    (r.path / ".provignore").unlink()
    assert redactor(r)("falcon") == GONE
    cache = r.path / ".git/prov/patterns"
    assert stat.S_IMODE(cache.stat().st_mode) == 0o600
    whole = cache.read_bytes()
    for damaged in (b"", whole[: whole.rindex(b"\n")], b"\xff\0\n"):
        cache.write_bytes(damaged)
        assert redactor(r)("falcon") == GONE


@pytest.fixture
def reading(w):
    """Gives a redactor under a `.provignore` with this content."""
    r = w.repo(install=False)

    def read(content):
        Path(r.path, ".provignore").write_bytes(content)
        return redactor(r)

    return read


@pytest.mark.parametrize(
    ("line", "text", "expected"),
    [
        ("Falcon  # our largest customer", "a Falcon b", f"a {GONE} b"),
        ("Falcon\t#customer (since 2020", "Falcon", GONE),
        ("Falcon // a customer", "Falcon", GONE),
        ("Room #12", "in Room #12.", f"in {GONE}."),
        ("Room #12  # the lab", "in Room #12.", f"in {GONE}."),
        (r"ticket #\d+", "a ticket, ticket #7", f"a ticket, {GONE}"),
        (r"Room \#12", "Room 1, Room #12", f"Room 1, {GONE}"),
        ("(a # b)", "a # b", GONE),
        ("Cafe\u0301", "Caf\xe9", GONE),
        ("heron\n\ufeffFalcon", "Falcon", GONE),
    ],
)
def test_a_line_matches_however_it_was_meant(reading, line, text, expected):
    assert reading(line.encode())(text) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings(reading, encoding, newline):
    content = f"Falcon{newline}M\xfcller{newline}".encode(encoding)
    assert reading(content)("Falcon M\xfcller") == f"{GONE} {GONE}"


@pytest.mark.parametrize(("first", "second"), [("utf-8", "utf-16-le"), ("utf-16", "utf-8")])
def test_a_line_appended_in_another_encoding_is_not_ignored(reading, first, second):
    assert reading("heron\n".encode(first) + "egret\n".encode(second))("egret") == WITHHELD
