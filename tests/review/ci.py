"""Stand-ins for a CI service: a runner of a workflow's own jobs and steps, and the hosts' APIs, on loopback."""

import json
import re
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import yaml
from world import Repo

BOT = {"login": "github-actions[bot]"}


class Failure(NamedTuple):
    """What the next request with this method gets."""

    method: str
    status: int
    takes_effect: bool = False
    headers: dict | None = None
    message: str = "No"
    path: str = ""


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        server, url = self.server, urlsplit(self.path)
        server.seen.append(self.command)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        failure = server.failures[0] if server.failures else None
        fails = failure and failure.method == self.command and url.path.endswith(failure.path)
        if not fails or failure.takes_effect:
            query = {name: values[0] for name, values in parse_qs(url.query).items()}
            status, body, headers = server.route(self, url.path, query, sent)
        if fails:
            server.failures.pop(0)
            status, body, headers = failure.status, {"message": failure.message}, failure.headers or {}
        self.send_response_only(status)
        for name, value in ({"Date": self.date_time_string()} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_PATCH = do_PUT = answer


@contextmanager
def serving(route):
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.route = f"http://127.0.0.1:{server.server_port}", route
        server.seen, server.failures, server.comments, server.pulls = [], [], [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def github(request, path, query, sent):
    """Of acme/shop, whose pull request 7 is open. A token ends in what it may do with pull requests."""
    server, method = request.server, request.command
    token = request.headers["Authorization"]
    if not token.startswith("Bearer dummy-"):
        return 401, {"message": "Bad credentials"}, {}
    if path == "/user" or not token.endswith(("-write", "-read") if method == "GET" else "-write"):
        return 403, {"message": "Resource not accessible by integration"}, {"X-RateLimit-Remaining": "999"}
    match method, path.removeprefix("/repos/acme/shop/").split("/"):
        case "GET", ["issues", "7", "comments"]:
            return _page(server.comments, query)
        case "POST", ["issues", "7", "comments"]:
            server.comments.append({"id": len(server.comments), "user": BOT, **json.loads(sent)})
            return 201, server.comments[-1], {}
        case "PATCH", ["issues", "comments", number]:
            server.comments[int(number)].update(json.loads(sent))
            return 200, server.comments[int(number)], {}
        case "GET", ["pulls"] if (query["state"], query["sort"], query["direction"]) == ("closed", "updated", "desc"):
            pulls = [pull for pull in server.pulls if pull["base"]["ref"] == query["base"]]
            return _page(sorted(pulls, key=lambda pull: pull["updated_at"], reverse=True), query)
    return 404, {"message": "Not Found"}, {}


def _page(items, query):
    size, page = int(query["per_page"]), int(query["page"])
    link = {"Link": '<https://elsewhere.invalid/>; rel="next"'} if page * size < len(items) else {}
    return 200, items[(page - 1) * size : page * size], link


def pull_request(base, head, fork=None, merged_ago=None, number=7):
    """As events and the API give one. `fork` is its path."""
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - (merged_ago or 0)))
    repo = {"full_name": "stranger/shop" if fork else "acme/shop", "clone_url": f"file://{fork}"}
    return {
        "number": number,
        "base": {"sha": base, "ref": "main"},
        "head": {"sha": head, "repo": repo},
        "updated_at": when,
        "merged_at": None if merged_ago is None else when,
    }


def installers(w):
    """A PATH on which they only write their arguments to `installed`. The tests' own prov is there already."""
    folder = w.root / "installers"
    folder.mkdir(exist_ok=True)
    for name in ("pipx", "pip", "apt-get"):
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >>{w.root}/installed\n')
        (folder / name).chmod(0o755)
    return f"{folder}:{w.env['PATH']}"


def checkout(w, remote, ref, branch=None):
    """As runners do: every branch, and no other ref but the one that is built."""
    repo = Repo(w, Path(tempfile.mkdtemp(dir=w.root)))
    repo.git("init", "-q")
    repo.git("remote", "add", "origin", f"file://{remote}")
    repo.git("fetch", "-q", "origin", "+refs/heads/*:refs/remotes/origin/*", f"+{ref}:refs/remotes/built")
    repo.git("checkout", "-q", *(["-B", branch] if branch else ["--detach"]), "refs/remotes/built")
    return repo


class Job(NamedTuple):
    summary: str
    output: str
    repo: Repo


class Actions:
    """Runs a workflow for an event, as GitHub's documentation says that it would."""

    def __init__(self, w, text, api, variables=None, is_fork=False):
        self.w, self.api, self.variables, self.is_fork = w, api, variables or {}, is_fork
        self.workflow = yaml.safe_load(text)

    def run(self, event, pull=None, actor="someone"):
        """The jobs that were not skipped, by name; None if the event starts no run. A failed job fails the test."""
        if event not in self.workflow[True]:  # YAML reads `on` as true
            return None
        is_untrusted = event == "pull_request" and pull["head"]["repo"]["full_name"] != "acme/shop"
        payload = {"pull_request": pull, "repository": {"default_branch": "main", "fork": self.is_fork}}
        github = {"event_name": event, "event": payload, "repository": "acme/shop", "actor": actor, "ref_name": "main"}
        context = {"github": github, "vars": {} if is_untrusted else self.variables}
        jobs = {}
        for name, job in self.workflow["jobs"].items():
            if _evaluate(job["if"], context):
                permissions = job["permissions"]
                if is_untrusted or actor == "dependabot[bot]":
                    permissions = dict.fromkeys(permissions, "read")
                github["token"] = f"dummy-{permissions.get('pull-requests')}"
                jobs[name] = self._job(job, context, may_push=permissions["contents"] == "write")
        return jobs

    def _job(self, job, context, may_push):
        temp = Path(tempfile.mkdtemp(dir=self.w.root))
        (temp / "summary").touch()
        repo = Repo(self.w, temp)
        env = {"HOME": str(temp), "PATH": installers(self.w), "RUNNER_TEMP": str(temp)}  # so git knows no identity
        env |= {"GITHUB_STEP_SUMMARY": str(temp / "summary"), "GITHUB_API_URL": self.api.url}
        env |= {"GITHUB_REPOSITORY": "acme/shop"}
        output = ""
        for step in job["steps"]:
            if step.get("uses", "").startswith("actions/checkout@"):
                assert step["with"] == {"fetch-depth": 0}
                repo = self._checkout(context["github"], may_push)
            elif "run" in step and _evaluate(step.get("if", "1"), context):
                values = self.workflow["env"] | job.get("env", {}) | step.get("env", {})
                values = {name: _expand(value, context) for name, value in values.items()}
                done = repo.run(
                    "bash", "-e", "-c", step["run"], check=not step.get("continue-on-error"), **env, **values
                )
                output += done.stdout + done.stderr
        self.temp = temp
        return Job((temp / "summary").read_text(), output, repo)

    def _checkout(self, github, may_push):
        origin = self.w.root / "origin.git"
        if github["event_name"] == "pull_request":
            repo = checkout(self.w, origin, f"refs/pull/{github['event']['pull_request']['number']}/head")
        else:
            repo = checkout(self.w, origin, "refs/heads/main", branch="main")
        if not may_push:
            repo.git("remote", "set-url", "--push", "origin", str(self.w.root / "denied"))
        return repo


def _expand(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(_evaluate(found[1].strip(), context)), text)


def _evaluate(expression, context):
    """As much of Actions' expressions as the workflow uses. What is not set is the empty string."""

    def translate(found):
        if found[0].startswith("'"):
            return found[0]
        if found[0] in ("&&", "||", "!"):
            return {"&&": " and ", "||": " or ", "!": " not "}[found[0]]
        value = context
        for name in found[0].split("."):
            value = (value or {}).get(name, "")
        return repr(value)

    return eval(re.sub(r"'[^']*'|&&|\|\||!(?!=)|[a-z][\w.-]*", translate, expression), {"__builtins__": {}})
