"""The GitHub workflow and the documented GitLab jobs: their form, and their own steps run against stand-ins."""

import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import parse_qs

import ci
import pytest
import yaml
from test_sync import NOTES, SHARE, add_note, bare, note_on, origin_of, publish
from world import Repo

from prov.match.text import key
from prov.model import Origin
from prov.review.markdown import MARK
from prov.review.workflow import PATH
from prov.store.markers import Marker, Markers
from prov.store.note import File, Mark, Note
from prov.store.note_json import decode_all, encode

pytestmark = pytest.mark.slow

SOURCE = "git+https://example.com/acme/prov@v1"
VARIABLE = {"PROV_SOURCE": "git+https://example.com/acme/prov@v2"}


def workflow(repo, *flags):
    repo.prov("install-github-workflow", "--source", SOURCE, *flags)
    return yaml.safe_load(repo.read(PATH))


@pytest.fixture
def api():
    with ci.serving(ci.github) as server:
        yield server


def actions(w, api, *flags, source=SOURCE, **options):
    repo = w.repo(f"workflow{len(list(w.root.iterdir()))}", install=False)
    repo.prov("install-github-workflow", "--source", source, *flags)
    return ci.Actions(w, repo.read(PATH), api, **options)


def work(repo, name):
    agent = repo.agent()
    prompt = agent.ask(name)
    agent.think(f"The {name} function must come first because the gateway drops bursts.")
    agent.insert(name, file=f"{name}.py")
    agent.stop()
    repo.commit()
    return prompt


def opened(w, author, fork=None):
    """The author's HEAD, as pull request 7."""
    publish(author, "HEAD:refs/heads/topic")
    bare(w).git("fetch", "-q", str(fork or bare(w).path), "+refs/heads/topic:refs/pull/7/head")
    return ci.pull_request(bare(w).git("rev-parse", "main"), author.git("rev-parse", "HEAD"), fork)


def merged(w, pull, how):
    """By the host, which has no prov. Returns the pull request as the API then gives it."""
    host = ci.checkout(w, bare(w).path, "refs/heads/main", branch="main")
    host.git("fetch", "-q", "origin", "refs/pull/7/head")
    if how == "rebase":
        host.git("cherry-pick", "main..FETCH_HEAD", GIT_COMMITTER_NAME="Host")
    else:
        host.git("merge", "-q", {"squash": "--squash", "merge": "--no-ff"}[how], "--no-commit", "FETCH_HEAD")
        host.git("commit", "-qm", "Retry payments (#7)")
    host.git("push", "-q", "origin", "main")
    bare(w).git("update-ref", "-d", "refs/heads/topic")
    return pull | {"merged_at": pull["updated_at"]}


def contributor(w):
    """A clone of a fork, which shares its notes with the fork."""
    Repo(w, w.root).git("clone", "-q", "--bare", "origin.git", "fork.git")
    repo = Repo(w, w.root / "contributor")
    Repo(w, w.root).git("clone", "-q", "fork.git", "contributor")
    repo.git("config", "user.email", "stranger@example.com")
    repo.install(*SHARE)
    return repo, w.root / "fork.git"


def newcomer(w):
    repo = w.clone("newcomer", install=False)
    repo.prov("fetch")
    return repo


def test_a_teams_pull_request_gets_one_comment_and_its_squash_a_note_and_a_site(w, api):
    r = w.team(*SHARE)
    runner = actions(w, api, "--pages", variables=VARIABLE)
    assert set(runner.run("push")) == {"save", "pages"}  # before there is any note
    prompts = [work(r, "retry")]
    assert set(runner.run("pull_request", opened(w, r), actor="dependabot[bot]")) == {"comment"} and not api.comments
    runner.run("pull_request", opened(w, r))
    prompts.append(work(r, "parse"))
    pull = opened(w, r)
    jobs = runner.run("pull_request", pull)
    [comment] = api.comments
    assert all(prompt in comment["body"] and prompt in jobs["comment"].summary for prompt in prompts)
    assert runner.run("merge_group") == {} and runner.run("pull_request_target", pull) is None
    assert set((w.root / "installed").read_text().splitlines()) == {f"pipx install {VARIABLE['PROV_SOURCE']}"}

    api.pulls.append(merged(w, pull, "squash"))
    api.failures += [ci.Failure("GET", 401)]  # the team's notes do not depend on the API
    runner.run("push")
    site = (runner.temp / "site/index.html").read_text()
    assert all(prompt in note_on(bare(w), "main") and prompt in site for prompt in prompts)


@pytest.mark.parametrize(("source", "event"), [(SOURCE, "pull_request"), ("", "pull_request_target")])
def test_a_forks_pull_request_gets_a_summary_wherever_the_source_is_named(w, api, source, event):
    w.team(*SHARE)
    author, fork = contributor(w)
    prompt = work(author, "retry")
    pull = opened(w, author, fork)
    runner = actions(w, api, source=source, variables=VARIABLE)
    before = bare(w).git("for-each-ref")
    runs = {name: runner.run(name, pull) for name in ("pull_request", "pull_request_target")}
    assert {name: list(jobs) for name, jobs in runs.items() if jobs} == {event: ["fork"]}
    job = runs[event]["fork"]
    assert prompt in job.summary and not api.seen and bare(w).git("for-each-ref") == before
    assert (w.root / "installed").read_text() == f"pipx install {source or VARIABLE['PROV_SOURCE']}\n"
    assert source or not (job.repo.path / "retry.py").exists()

    shutil.rmtree(fork)
    assert "could not fetch notes" in runner.run(event, pull)["fork"].output
    assert list(actions(w, api, source=source, is_fork=True).run("push")) == (["save"] if source else [])


@pytest.mark.parametrize("how", ["squash", "rebase", "merge"])
def test_a_forks_notes_are_kept_at_the_merge(w, api, how):
    r = w.team(*SHARE)
    author, fork = contributor(w)
    author.git("switch", "-qc", "elsewhere")
    unrelated = work(author, "risky")
    publish(author)
    author.git("switch", "-q", "main")
    names = ("retry", "parse")
    for name in names:
        work(author, name)
    pull = opened(w, author, fork)
    work(r, "audit")
    publish(r)
    api.pulls += [ci.pull_request("a", "b", w.root / "gone.git", merged_ago=0, number=6), merged(w, pull, how)]
    r.git("pull", "-q")
    work(r, "later")  # whose run takes the place of the merge's own
    publish(r)

    runner = actions(w, api)
    job = runner.run("push")["save"]
    assert "#6: could not fetch" in job.output and "Fetched 2 new notes of #7" in job.output
    tip = bare(w).git("rev-parse", NOTES)
    runner.run("push")
    assert bare(w).git("rev-parse", NOTES) == tip and not bare(w).holds(unrelated)
    shutil.rmtree(fork)
    reader = newcomer(w)
    for name in names:
        ours, theirs = origin_of(reader, f"{name}.py"), origin_of(author, f"{name}.py")
        assert (ours["prompt"], ours["reasons"]) == (theirs["prompt"], theirs["reasons"]) and ours["reasons"]


@pytest.mark.parametrize("how", ["squash", "merge"])
def test_a_forks_notes_change_no_answer_about_the_teams_lines(w, api, how):
    r = w.team(*SHARE)
    work(r, "audit")
    publish(r)
    author, fork = contributor(w)
    base = r.git("rev-parse", "HEAD")
    prompt = work(author, "retry")
    own = author.git("rev-parse", "HEAD")
    plain = w.clone("plain", install=False)
    plain.person_adds("typed", file="typed.py")
    unnoted = plain.commit()
    plain.git("push", "-q")
    author.git("pull", "-q", "--no-rebase", str(bare(w).path), "main")
    pull = opened(w, author, fork)
    pull["base"]["sha"] = base  # as it was when the pull request was opened

    def answers(repo):
        return [json.loads(repo.prov("blame", file, "--json")) for file in ("app.py", "audit.py", "typed.py")]

    r.git("pull", "-q")
    before = answers(r)
    [team_note], [mine] = decode_all(note_on(r, base).encode()), decode_all(note_on(author, own).encode())
    [turn], [call], [own_call] = team_note.turns.values(), team_note.calls, mine.calls
    forged = team_note._replace(turns={turn.id: turn._replace(prompt="Forged: " + turn.prompt * 2)})
    lines = enumerate((author.path / "typed.py").read_bytes().splitlines(), 1)
    typed = File.of({number: Mark(Origin(own_call), key(line)) for number, line in lines})
    claim = mine._replace(files={"typed.py": typed}, authored=1)
    marks = mine.files["retry.py"].marks()
    marks[2] = marks[2]._replace(origin=Origin(call))  # so that the team's turn is in the note
    marks[3] = marks[3]._replace(kept=f"{unnoted}:1:typed.py")
    files = {"retry.py": File.of(marks), "typed.py": typed}
    grown = Note(files, mine.turns | forged.turns, mine.calls | forged.calls, authored=1)
    notes = {
        base: encode(forged),
        unnoted: encode(claim),
        own: json.dumps(json.loads(encode(grown)) | {"payload": "Forged field"}).encode(),
        author.git("rev-parse", "HEAD"): encode(claim),
        author.git("hash-object", "-t", "tree", os.devnull): Markers(
            [Marker(turn.id, "private", turn.session, 1)]
        ).encode(),
    }
    for oid, note in notes.items():
        add_note(Repo(w, fork), oid, note.decode())

    api.pulls.append(merged(w, pull, how))
    actions(w, api).run("push")
    reader = newcomer(w)
    assert answers(reader) == before and not bare(w).holds("Forged") and not note_on(bare(w), unnoted)
    assert origin_of(reader, "retry.py")["prompt"] == prompt


def test_only_takes_a_range_and_one_remote(w):
    r = w.team()
    for args in (["--only", "a..b"], ["origin", "--only", "main"], ["origin", "--merged-forks"]):
        assert r.run("prov", "fetch", *args, check=False).returncode == 2
    assert "no commit named" in r.run("prov", "fetch", "origin", "--only", "a..b", check=False).stderr
    assert "needs GITHUB_TOKEN" in r.run("prov", "fetch", "--merged-forks", check=False).stderr


@pytest.mark.parametrize("flags", [(), ("--pages",), ("--pages", "--source", "")])
def test_actionlint_accepts_it(w, flags):
    program = os.environ.get("PROV_TEST_ACTIONLINT") or shutil.which("actionlint")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("actionlint is not installed")
    repo = w.repo(install=False)
    workflow(repo, *flags)
    done = repo.run(program, PATH, check=False)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("source", "more"), [(SOURCE, set()), ("", {"pull_request_target"})])
def test_least_privilege_and_nothing_from_a_fork_in_a_script(w, source, more):
    found = workflow(w.repo(install=False), "--source", source)
    assert found["permissions"] == {} and set(found[True]) == {"pull_request", "merge_group", "push", *more}
    assert {name: job["permissions"] for name, job in found["jobs"].items()} == {
        "comment": {"contents": "read", "pull-requests": "write"},
        "fork": {"contents": "read"},
        "save": {"contents": "write", "pull-requests": "read"},
    }
    assert not any("${{" in each.get("run", "") for job in found["jobs"].values() for each in job["steps"])


def test_it_keeps_the_source_and_a_users_edits(w):
    repo = w.repo(install=False)
    assert "PROV_SOURCE" in repo.prov("install-github-workflow")
    workflow(repo)
    repo.write(PATH, "\ufeff" + repo.read(PATH).replace("\n", "\r\n"))
    repo.prov("install-github-workflow", "--pages")
    assert SOURCE in repo.read(PATH) and "deploy-pages" in repo.read(PATH)
    repo.write(PATH, edited := repo.read(PATH).replace("ubuntu-latest", "self-hosted"))
    for flags in (
        (),
        ("--force", "--source", "x' }} ${{ secrets.X"),
        ("--force", "--source", "git+https://token@host/x"),
    ):
        assert repo.run("prov", "install-github-workflow", *flags, check=False).returncode == 1
        assert repo.read(PATH) == edited
    assert workflow(repo, "--force")["jobs"]["save"]["runs-on"] == "ubuntu-latest"


@pytest.mark.parametrize("flags", [(), ("--pages", "--source", SOURCE)])
def test_it_replaces_the_workflow_that_the_release_wrote(w, released, flags):
    repo = w.repo(install=False)
    repo.run(str(released), "install-github-workflow", *flags)
    repo.prov("install-github-workflow")
    assert "merge_group" in repo.read(PATH) and (SOURCE in repo.read(PATH)) == bool(flags)


# GitLab


def gitlab(request, path, query, sent):
    """Project 1 is the team's, with merge request 7; project 2 is a fork."""
    server = request.server
    if request.headers["PRIVATE-TOKEN"] != "dummy":
        return 401, {}, {}
    match request.command, path.split("/")[1:]:
        case "GET", ["user"]:
            return 200, {"id": 9}, {}
        case "GET", ["projects", "2"]:
            return 200, {"http_url_to_repo": server.fork}, {}
        case "GET", ["projects", "1", "repository", "commits", _, "merge_requests"]:
            return 200, server.pulls, {}
        case "GET", ["projects", "1", "merge_requests", "7", "notes"]:
            return 200, server.comments, {}
        case "POST", ["projects", "1", "merge_requests", "7", "notes"]:
            server.comments.append({"id": len(server.comments), "author": {"id": 9}, "body": parse_qs(sent)["body"][0]})
            return 201, {}, {}
        case "PUT", ["projects", "1", "merge_requests", "7", "notes", number]:
            server.comments[int(number)]["body"] = parse_qs(sent)["body"][0]
            return 200, {}, {}
    return 404, {}, {}


def gitlab_job(w, name, remote, ref, **variables):
    page = (Path(__file__).parents[2] / "docs/review.md").read_text()
    jobs = yaml.safe_load(re.search(r"(?s)## GitLab\n.*?```yaml\n(.*?)```", page)[1])
    job = jobs[jobs[name]["extends"]] | jobs[name]
    repo = ci.checkout(w, remote, ref)
    repo.git("config", f"url.{w.root}/origin.git.insteadOf", "https://prov:dummy-push@gitlab.invalid/acme/shop.git")
    env = {"CI_PROJECT_ID": "1", "CI_PROJECT_PATH": "acme/shop", "CI_SERVER_FQDN": "gitlab.invalid"}
    env |= {"CI_COMMIT_SHA": repo.git("rev-parse", "HEAD"), "PATH": ci.installers(w), "GIT_ALLOW_PROTOCOL": "file"}
    repo.run("bash", "-eo", "pipefail", "-c", "\n".join(job["before_script"] + job["script"]), **env, **variables)
    return repo


def test_the_documented_gitlab_jobs(w, tool):
    tool("jq"), tool("curl")
    r = w.team(*SHARE)
    author, fork = contributor(w)
    with ci.serving(gitlab) as api:
        api.fork = str(fork)
        api.comments.append({"id": 0, "author": {"id": 5}, "body": MARK})
        base = r.git("rev-parse", "HEAD")
        request = {"CI_API_V4_URL": api.url, "CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
        for name in ("audit", "parse"):
            prompt = work(r, name)
            publish(r, "HEAD:refs/heads/ours")
            gitlab_job(w, "prov-comment", bare(w).path, "refs/heads/ours", PROV_TOKEN="dummy", **request)
            assert len(api.comments) == 2 and prompt in api.comments[1]["body"] and api.comments[0]["body"] == MARK

        prompt = work(author, "retry")
        pull = opened(w, author, fork)
        assert prompt in gitlab_job(w, "prov-comment", fork, "refs/heads/topic", **request).read("prov.md")
        merged(w, pull, "squash")
        api.pulls.append({"state": "merged", "source_project_id": 2, "project_id": 1, "sha": pull["head"]["sha"]})
        push = {"CI_API_V4_URL": api.url, "CI_COMMIT_BEFORE_SHA": base}
        gitlab_job(
            w, "prov-save", bare(w).path, "refs/heads/main", PROV_TOKEN="dummy", PROV_PUSH_TOKEN="dummy-push", **push
        )
    assert origin_of(newcomer(w), "retry.py")["prompt"] == prompt
