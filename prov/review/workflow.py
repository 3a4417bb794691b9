"""The GitHub Actions workflow that comments on pull requests and saves the notes of squashed commits and forks."""

from __future__ import annotations

import json
import os
import re
from importlib import metadata, resources

from parsers.events import digest
from prov.errors import ProvError
from prov.git import branches
from prov.git.repo import Repo

PATH = ".github/workflows/prov.yml"
_SETUP = """\
      - name: Install prov
        run: pipx install "${PROV_SOURCE:?set the repository variable PROV_SOURCE to where prov is installed from}"
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - name: Fetch the notes
        run: prov fetch origin"""
# The words that depend on whether the file names its source. A fork's `pull_request` gets no variables, and nor does a
# fork's own repository.
_WITH_SOURCE = {"FORK_EVENT": "pull_request", "FORK_TRIGGER": "", "HAS_SOURCE": ""}
_WITH_VARIABLE = {
    "FORK_EVENT": "pull_request_target",
    "FORK_TRIGGER": "\n  pull_request_target: # For forks, whose `pull_request` is not given the variable PROV_SOURCE.",
    "HAS_SOURCE": " && (vars.PROV_SOURCE != '' || !github.event.repository.fork)",
}
_EARLIER_FORMS = ("fb33f8102c9e7c80", "59baa81edda24bd3")  # of prov 0.1.0's, without and with Pages; see `_form`
_NAMED_SOURCE = r"(?<=vars\.PROV_SOURCE \|\| ')[^']*(?=')"
_PUBLIC_SOURCE = r"(?:git\+)?https://[\w.-]+(?::\d+)?/[\w.~+%/@#=&-]+"


def own_source() -> str:
    """The public address and commit that this copy of prov was installed from, if it has one."""
    origin = json.loads(metadata.distribution("git-prov").read_text("direct_url.json") or "{}")
    address = origin.get("url", "")
    commit = origin.get("vcs_info", {}).get("commit_id")
    source = f"git+{address}@{commit}" if commit else address
    return source if re.fullmatch(_PUBLIC_SOURCE, source, re.ASCII) else ""


def text(repo: Repo, source: str, *, pages: bool) -> str:
    """The workflow, installing prov from `source`. With `pages`, it also publishes each pull request's site."""
    if re.search(r"://[^/]*:[^/]*@|https?://[^/]*@", source):
        raise ProvError("the source holds a credential, which would be committed; give an address without one")
    if not re.fullmatch(r"(?!-)[\w .~+%/@#=&:,<>!\[\]-]*", source, re.ASCII):
        raise ProvError(f"{source!r} is not something to install; give one such as git+https://HOST/OWNER/prov@COMMIT")
    values = {"SETUP": _SETUP, "BRANCHES": _branches(repo), "SOURCE": source}
    values |= _WITH_SOURCE if source else _WITH_VARIABLE
    template, _, pages_job = resources.files("prov.review").joinpath("workflow.yml").read_text().partition("@PAGES@")
    if pages:
        template += pages_job
    return re.sub("@([A-Z_]+)@", lambda found: values[found[1]], template)


def _branches(repo: Repo) -> str:
    default = branches.origin_default(repo)
    escaped = re.sub(r"[+!]", r"\\\g<0>", default)  # Actions reads a branch's name as a pattern
    return json.dumps([escaped] if default else ["main", "master"])


def install(repo: Repo, source: str | None, pages: bool, force: bool) -> tuple[bool, str]:
    """Whether the file changed, and the source that it names. One that prov wrote, and nobody edited, is replaced."""
    path = os.path.join(repo.root, PATH)
    if not os.path.realpath(path).startswith(os.path.realpath(repo.root) + "/"):
        raise ProvError(f"{PATH} leads outside the repository; remove the link, and try again")
    old = _read(path)
    source = _usual_source(old) if source is None else source.strip()
    new = text(repo, source, pages=pages)
    if not force and _is_edited(repo, old):
        raise ProvError(f"{PATH} has lines that prov did not write; pass --force to replace it")
    if new != old:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write(new)
    return new != old, source


def _read(path: str) -> str:
    if not os.path.exists(path):
        return ""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def _usual_source(workflow: str) -> str:
    """The one that the workflow names already, or else prov's own."""
    named = re.search(_NAMED_SOURCE, workflow)
    return named[0] if named and named[0] else own_source()


def _is_edited(repo: Repo, workflow: str) -> bool:
    own = [text(repo, source, pages=pages) for source in ("", "anywhere") for pages in (False, True)]
    own_forms = {*_EARLIER_FORMS, *(_form(repo, each) for each in own)}
    return bool(workflow.strip()) and _form(repo, workflow) not in own_forms


def _form(repo: Repo, workflow: str) -> str:
    """A digest of a workflow without its source, its layout and the repository's main branch."""
    words = " ".join(re.sub(_NAMED_SOURCE, "", workflow).split())
    return digest(words.replace(_branches(repo), "").encode())
