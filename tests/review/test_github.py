"""The GitHub workflow: its form, and its own steps run against a mock of the API."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from prov.review.markdown import MARK
from prov.review.workflow import PATH

pytestmark = pytest.mark.slow

SOURCE = "git+https://example.com/acme/prov@v1"
BOT = {"login": "github-actions[bot]"}


def workflow(repo, *flags):
    repo.prov("install-github-workflow", "--source", SOURCE, *flags)
    return yaml.safe_load(repo.read(PATH))


def step(repo, job, name, **env):
    [script] = [each["run"] for each in workflow(repo, "--pages")["jobs"][job]["steps"] if name in each.get("name", "")]
    return repo.run("bash", "-e", "-c", script, check=False, **env)


class Api(BaseHTTPRequestHandler):
    """`server.failures` holds (method, status, whether the request takes effect all the same)."""

    def answer(self):
        server, url = self.server, urlsplit(self.path)
        server.seen.append(self.command)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        fails = server.failures and server.failures[0][0] == self.command
        _, failure, effective = server.failures.pop(0) if fails else (None, None, True)
        status, body, link = 404, {"message": "Not Found"}, ""
        if self.headers["Authorization"] != "Bearer dummy-token":
            status = 401
        elif url.path == "/user":
            status = 403
        elif (self.command, url.path) == ("GET", "/repos/acme/shop/issues/7/comments"):
            size, page = (int(parse_qs(url.query)[name][0]) for name in ("per_page", "page"))
            status, body = 200, server.comments[(page - 1) * size : page * size]
            link = f'<{server.url}{url.path}?page={page + 1}>; rel="next"' * (page * size < len(server.comments))
        elif (self.command, url.path) == ("POST", "/repos/acme/shop/issues/7/comments") and effective:
            status, body = 201, {"id": len(server.comments), "user": BOT, **sent}
            server.comments.append(body)
        elif self.command == "PATCH" and url.path.startswith("/repos/acme/shop/issues/comments/") and effective:
            status, body = 200, server.comments[int(url.path.split("/")[-1])]
            body.update(sent)
        self.send_response(failure or status)
        self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(json.dumps({"message": "No"} if failure else body).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def api(w):
    """A pull request that has 230 comments by people, one of which imitates prov's."""
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.url, server.seen, server.failures = f"http://127.0.0.1:{server.server_port}", [], []
        server.comments = [{"id": n, "user": {"login": "someone"}, "body": "Looks good"} for n in range(230)]
        server.comments[3]["body"] = MARK
        server.repo = w.repo()
        server.base = server.repo.git("rev-parse", "HEAD")
        env = {"GITHUB_API_URL": server.url, "GITHUB_REPOSITORY": "acme/shop", "GITHUB_TOKEN": "dummy-token"}
        env |= {"NUMBER": "7", "RANGE": f"{server.base}..HEAD"}
        server.comment = lambda **more: step(server.repo, "comment", "Comment", **env | more)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def work(repo, name):
    prompt = repo.agent().adds(name).prompt
    repo.git("commit", "-qam", name)
    return prompt


def test_one_comment_is_posted_and_then_updated(api):
    assert "skipped" in api.comment().stderr and len(api.comments) == 230
    first = work(api.repo, "retry")
    assert "created" in api.comment().stderr
    assert "unchanged" in api.comment().stderr
    second = work(api.repo, "parse")
    assert "updated" in api.comment().stderr
    assert (api.seen.count("POST"), api.seen.count("PATCH"), api.comments[3]["body"]) == (1, 1, MARK)
    assert first in api.comments[230]["body"] and second in api.comments[230]["body"]


def test_errors_are_retried_or_explained_and_never_post_twice(api):
    work(api.repo, "retry")
    for failures, env, said in (
        ([("POST", 403, False)], {}, "pull-requests: write"),
        ([], {"GITHUB_TOKEN": "other-token"}, "check GITHUB_TOKEN"),
        ([], {"GITHUB_TOKEN": ""}, "needs GITHUB_TOKEN"),
        ([], {"NUMBER": "8"}, "number"),
        ([("GET", 500, False)] * 3, {}, "try again later"),
    ):
        api.failures = failures
        done = api.comment(**env)
        assert done.returncode == 1 and said in done.stderr and done.stderr.count("\n") == 1
        assert "-token" not in done.stderr and len(api.comments) == 230
    api.failures = [("POST", 502, True)]
    assert api.comment().returncode == 0 and len(api.comments) == 231


@pytest.mark.parametrize("flags", [(), ("--pages",)])
def test_actionlint_accepts_it(w, flags):
    program = os.environ.get("PROV_TEST_ACTIONLINT") or shutil.which("actionlint")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("actionlint is not installed")
    repo = w.repo(install=False)
    workflow(repo, *flags)
    done = repo.run(program, PATH, check=False)
    assert done.returncode == 0, done.stdout


def test_least_privilege_and_nothing_from_a_fork_in_a_script(w):
    found = workflow(w.repo(install=False))
    assert found["permissions"] == {} and set(found[True]) == {"pull_request", "push"}  # YAML reads `on` as true
    assert {name: job["permissions"] for name, job in found["jobs"].items()} == {
        "comment": {"contents": "read", "pull-requests": "write"},
        "save": {"contents": "write"},
    }
    assert not any("${{" in each.get("run", "") for job in found["jobs"].values() for each in job["steps"])
    assert "head.repo.full_name == github.repository" in found["jobs"]["comment"]["steps"][-1]["if"]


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


def test_a_runner_fetches_notes_saves_a_squash_and_builds_the_site(w):
    repo = w.team("--enable-push", "origin")
    assert step(w.clone("early", install=False), "save", "Fetch").returncode == 0
    repo.git("checkout", "-qb", "topic")
    prompts = [work(repo, "retry"), work(repo, "parse")]
    repo.git("push", "-q", "origin", "topic")
    repo.prov("push")
    host = w.clone("host", install=False)
    host.git("merge", "-q", "--squash", "origin/topic")
    squash = host.commit()
    host.git("push", "-q", "origin", "main", ":topic")
    (w.root / "home/.gitconfig").unlink()  # a runner has no identity
    runner = w.clone("runner", install=False)
    for job, name in (("save", "Fetch"), ("save", "Save"), ("pages", "Build")):
        done = step(runner, job, name, RUNNER_TEMP=str(w.root))
        assert done.returncode == 0, done.stderr
    note = repo.git("-C", str(w.root / "origin.git"), "notes", "--ref", "prompts", "show", squash)
    assert all(prompt in note and prompt in (w.root / "site/index.html").read_text() for prompt in prompts)
