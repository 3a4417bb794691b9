"""What a watched call earns: what its text holds, what it writes by its own syntax, or what nobody else could have."""

import json
import os
import time

import pytest
from events import from_fields
from faults import HUMAN, UNKNOWN, said
from hypothesis import given
from hypothesis import strategies as st

from parsers.events import Edit
from prov.capture import live
from prov.capture.programs import Effects
from prov.capture.shell import Command

PROMPT = "Add the generated client"
AGENT = {("agent", PROMPT)}


class Session:
    """Reports calls with the times that a test chooses, so that none has to wait."""

    def __init__(self, r, name="session", prompt=PROMPT):
        self.r, self.name, self.calls = r, name, 0
        self.hear("prompt", text=prompt)

    def hear(self, kind, late=0, **fields):
        def fail(repo, error):
            raise error

        event = from_fields(
            kind, self.name, cwd=str(self.r.path), time=time.time() + late, turn="1", agent="some", **fields
        )
        live.record("generic", event, bool, fail)

    def call(self, act, seconds=0.1, late=0, name=None, **fields):
        """It runs for `seconds`, and its hook starts `late`."""
        self.calls += 1
        name = name or f"call_{self.calls}"
        self.hear("begin", call=name, **fields)
        act()
        self.hear("end", late=seconds + late, call=name, seconds=seconds, **fields)

    def run(self, command, meanwhile=lambda: None, **timing):
        self.call(lambda: (self.r.run("sh", "-c", command), meanwhile()), command=command, **timing)


@pytest.fixture
def r(w):
    (w.root / "payload").write_text(w.function("generated"))
    (w.root / "generate.sh").write_text(f'cat {w.root}/payload >> "$1"\n')
    return w.repo()


def finished(r, session):
    session.hear("stop")
    r.commit()


@pytest.mark.parametrize(
    "command",
    ["cp ../payload new.py", "mv ../payload new.py", "cat ../payload > new.py", "cd .. && tee project/new.py <payload"],
)
def test_its_own_syntax_needs_no_timing(r, command):
    session = Session(r)
    session.run(command, meanwhile=lambda: r.person_adds("audit"), seconds=9, late=3)
    finished(r, session)
    assert said(r, "generated", "new.py") == AGENT and said(r, "audit") == UNKNOWN


@pytest.mark.parametrize(
    ("file", "seconds", "answer"),
    [("app.py", 0.9, AGENT), ("app.py", 1.5, UNKNOWN), ("new.py", 4.5, AGENT), ("new.py", 6, UNKNOWN)],
)
def test_a_program_earns_what_nobody_else_had_time_for(r, file, seconds, answer):
    os.utime(r.path.parent / "generate.sh", (0, 0))
    session = Session(r)
    session.run(f"sh ../generate.sh {file}", seconds=seconds)
    finished(r, session)
    assert said(r, "generated", file) == answer


@pytest.mark.parametrize("check", ["pytest app.py", "npm test", "uv run python -m mypy .", "echo done >> log.txt"])
def test_a_save_during_a_check_is_not_the_agents_however_short_it_is(r, check):
    session = Session(r)
    session.call(lambda: (r.person_adds("audit"), r.write("test.py", "import pytest\n")), command=check)
    finished(r, session)
    assert said(r, "audit") == UNKNOWN and "unknown" in r.prov("log", "test.py:1", "--json")


def test_a_long_call_earns_only_the_part_of_its_target_that_its_text_explains(r):
    session = Session(r)
    session.run("cp ../payload new.py", lambda: r.person_adds("audit", "generated", "new.py"), seconds=3)
    finished(r, session)
    assert said(r, "generated", "new.py") == AGENT and said(r, "audit", "new.py") == UNKNOWN


@pytest.mark.parametrize("command", ["touch app.py", "sed -i '$d' app.py", "sed -i '/^def save/s/, [a-z]*//' app.py"])
def test_a_long_call_that_can_add_no_line_earns_none_that_was_added(r, command):
    session = Session(r)
    session.run(command, lambda: r.person_adds("audit"), seconds=3)
    finished(r, session)
    assert said(r, "audit") == UNKNOWN
    assert (said(r, "save") >= AGENT) == ("save" in command)


def test_a_slow_sed_earns_the_file_that_it_reads_in(r):
    session = Session(r)
    session.run("sed -i '$r ../payload' app.py", seconds=3)
    finished(r, session)
    assert said(r, "generated") == AGENT


@pytest.mark.parametrize("script", ["tool.py", "../tool.py"])
def test_a_script_that_the_agent_wrote_is_its_text(r, script):
    session = Session(r)
    text = f"open('app.py', 'a').write('''\n{r.world.function('scripted')}''')\n"
    session.call(lambda: r.write(script, text), tool="write", edits=[Edit(str(r.path / script))])
    session.run(f"python3 {script}", lambda: r.person_adds("audit"), seconds=30)
    finished(r, session)
    assert said(r, "scripted") == AGENT and said(r, "audit") == UNKNOWN


def test_a_file_that_was_already_changing_is_not_earned_by_timing(r):
    session = Session(r)
    r.person_adds("audit")
    session.call(lambda: r.person_adds("notify"), command="sh tidy.sh")
    finished(r, session)
    assert said(r, "audit") == said(r, "notify") == UNKNOWN


@pytest.mark.parametrize("has_text", [True, False])
def test_another_calls_edit_is_never_earned(r, w, has_text):
    one, other = Session(r), Session(r, "other", "Add an audit")
    audit = w.function("audit")

    def edit():
        fields = {"tool": "edit", "edits": [Edit(str(r.path / "app.py"))], "text": audit if has_text else ""}
        other.call(lambda: r.write("app.py", r.read("app.py") + audit), **fields)

    one.run("cat ../payload >> app.py", edit, seconds=2)
    other.hear("stop")
    finished(r, one)
    assert said(r, "generated") == AGENT
    assert said(r, "audit") == ({("agent", "Add an audit")} if has_text else UNKNOWN)


@pytest.mark.parametrize(("seconds", "named", "answer"), [(0.2, False, AGENT), (9, True, AGENT), (9, False, UNKNOWN)])
def test_an_unfamiliar_tool_is_watched_as_a_command_is(r, seconds, named, answer):
    session = Session(r)
    edits = [Edit(str(r.path / "app.py"))] if named else []
    session.call(lambda: r.person_adds("saved"), seconds, tool="save", unfamiliar=True, edits=edits)
    finished(r, session)
    assert said(r, "saved") == answer


def test_calls_with_one_name_are_all_recorded_and_a_second_hook_adds_none(r):
    session = Session(r)
    for name in ("first", "second"):
        before = r.read("app.py")
        r.person_adds(name)
        for _ in range(2):
            session.hear("end", call="call_0", edits=[Edit(str(r.path / "app.py"), before)])
    session.hear("begin", call="call_0", tool="write", edits=[Edit(str(r.path / "denied.py"))])
    edits = [Edit(str(r.path / "third.py"))]
    session.call(lambda: r.person_adds("third", file="third.py"), name="call_0", tool="write", edits=edits)
    finished(r, session)
    assert said(r, "first") == said(r, "second") == said(r, "third", "third.py") == AGENT
    note = json.loads(r.git("notes", "--ref", "prompts", "show"))
    assert len(note["calls"]) == 3


def test_an_lfs_file_keeps_the_lines_that_it_had(w, tool):
    w.env["PATH"] += os.pathsep + os.path.dirname(tool("git-lfs"))
    r = w.repo(install=False)
    r.git("lfs", "install")
    r.git("lfs", "track", "table.py")
    r.person_adds("table", file="table.py")
    r.commit()
    r.install()
    assert said(r, "table", "table.py") == UNKNOWN
    session = Session(r)
    session.run(f"cat >> table.py <<'EOF'\n{w.function('added')}EOF")
    finished(r, session)
    assert said(r, "table", "table.py") == UNKNOWN and said(r, "added", "table.py") == AGENT


@pytest.mark.parametrize(
    ("tracked", "spelt", "setting"),
    [
        ("Src/Billing.py", "src/billing.py", "core.ignorecase"),
        ("caf\xe9.py", "cafe\u0301.py", "core.precomposeunicode"),
    ],
)
def test_a_path_gets_gits_spelling(r, tracked, spelt, setting):
    """A hard link stands in for a file system to which both names are one."""
    r.git("config", setting, "true")
    r.person_adds("audit", file=tracked)
    r.commit()
    (r.path / spelt).parent.mkdir(exist_ok=True)
    if not (r.path / spelt).exists():
        os.link(r.path / tracked, r.path / spelt)
    agent = r.agent().adds("retry", before="audit", file=spelt)
    r.git("commit", "-qam", "Retry")
    assert said(r, "retry", tracked) == {("agent", agent.prompt)} and said(r, "audit", tracked) == HUMAN


@pytest.mark.parametrize(
    ("command", "written", "elsewhere"),
    [
        ("pytest a.py 2>&1 | tail -3", "", False),
        ("ruff check --fix a.py", "", True),
        ("timeout 60 npx jest a.py > b.py", "b.py", False),
        ("sed -i 's/a/b/' *.py", "a.py b.py", False),
        ("sed -n 1p a.py 2>b.py", "b.py", False),
        ("cd sub && cp ../a.py . && rm ../b.py", "sub/a.py b.py", False),
        ("tee b.py < a.py", "b.py", False),
        ("cat <<EOF >|b.py\n> a.py\nEOF", "b.py", False),
        ("protoc a.py -o b.py", "b.py", True),
        ("for f in a.py; do echo > $f; done", "", True),
        ("npm run lint:fix", "", True),
        ("make test", "", False),
        ("bash -lc 'cd sub && cp ../a.py .' && rm b.py", "sub/a.py b.py", False),
    ],
)
def test_what_a_command_writes(tmp_path, command, written, elsewhere):
    folder = tmp_path.resolve()
    (folder / "sub").mkdir()
    files = ["a.py", "b.py", "sub/a.py"]
    for name in files:
        (folder / name).touch()
    effects = Effects(Command(command), str(folder))
    assert {name for name in files if effects.writes(str(folder / name))} == set(written.split())
    assert effects.writes_elsewhere == elsewhere


CHECKS = """source .venv/bin/activate && pytest
.venv/bin/python3.12 -W error -m pytest -q | sed 's/^/  /' | awk '{print $1}'
uv run --with pytest-cov coverage run -m pytest
timeout -s KILL 60 conda run -n dev pytest
python manage.py test shop
python tests/test_cart.py
node test/cart.spec.js
./scripts/run-tests.sh
bash -lc "npm --prefix web test"
pnpm --filter web run test:unit
yarn workspace web jest
make -C src -j 4 unit-test
./gradlew clean :app:test
cargo +nightly test
ng test"""
WRITERS = """python fix_tests.py
python -c "open('a.py', 'w')" test
npm install jest
uv add pytest
npm run generate:tests
make -C test
rails generate test_unit:model cart
awk '{print > "a.py"}' b.py
source scaffold.sh
bash -c 'pytest; python gen.py'"""


@pytest.mark.parametrize("command", [*CHECKS.split("\n"), *WRITERS.split("\n")])
def test_a_check_is_known_however_it_is_started(command):
    assert Effects(Command(command), "/nowhere").writes_elsewhere == (command in WRITERS.split("\n"))


WORDS = [*"<>|;()'\"$*[~=2\0\n", ">>", "<<", "&&", "cp", "mv", "-t", "cd", "sed", "-i", "tee", "env", "-o", "a.py"]


@given(st.lists(st.sampled_from(WORDS), max_size=12))
def test_no_command_writes_a_file_that_it_does_not_name(words):
    assert not Effects(Command(" ".join(words)), "/nowhere").writes("/nowhere/other.py")
