"""The GitHub Actions workflow that comments on pull requests and saves the notes of squashed commits."""

from __future__ import annotations

import json
import os
import re
from importlib import metadata, resources

from prov.errors import ProvError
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
_SOURCE = r"(?:git\+)?https://[\w.-]+(?::\d+)?/[\w.~+%/@#=&-]+"


def own_source() -> str:
    """The public address and commit that this copy of prov was installed from, if it has one."""
    origin = json.loads(metadata.distribution("git-prov").read_text("direct_url.json") or "{}")
    address, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    source = f"git+{address}@{commit}" if commit else address
    return source if re.fullmatch(_SOURCE, source, re.ASCII) else ""


def text(repo: Repo, source: str, pages: bool) -> str:
    if re.search(r"://[^/]*:[^/]*@|https?://[^/]*@", source):
        raise ProvError("the source holds a credential, which would be committed; give an address without one")
    if not re.fullmatch(r"(?!-)[\w .~+%/@#=&:,<>!\[\]-]*", source, re.ASCII):
        raise ProvError(f"{source!r} is not something to install; give one such as git+https://HOST/OWNER/prov@COMMIT")
    default = repo.git("symbolic-ref", "-q", "refs/remotes/origin/HEAD", ok=(0, 1)).removeprefix("refs/remotes/origin/")
    branches = [re.sub(r"[+!]", r"\\\g<0>", default)] if default else ["main", "master"]
    always, _, site = resources.files("prov.review").joinpath("workflow.yml").read_text().partition("@PAGES@")
    values = {"SETUP": _SETUP, "BRANCHES": json.dumps(branches), "SOURCE": source}
    return re.sub("@([A-Z]+)@", lambda found: values[found[1]], always + site * pages)


def install(repo: Repo, source: str | None, pages: bool, force: bool) -> tuple[bool, str]:
    """Whether the file changed, and the source that it names. One that prov wrote, and nobody edited, is replaced."""
    path, old = os.path.join(repo.root, PATH), ""
    if not os.path.realpath(path).startswith(os.path.realpath(repo.root) + "/"):
        raise ProvError(f"{PATH} leads outside the repository; remove the link, and try again")
    if os.path.exists(path):
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            old = file.read()
    earlier = "".join(re.findall(r"vars\.PROV_SOURCE \|\| '([^']*)'", old)[:1])
    source = earlier or own_source() if source is None else source.strip()
    new = text(repo, source, pages)
    untouched = {_form(text(repo, "", each)) for each in (False, True)}
    if old.strip() and _form(old) not in untouched and not force:
        raise ProvError(f"{PATH} has lines that prov did not write; pass --force to replace it")
    if new != old:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write(new)
    return new != old, source


def _form(workflow: str) -> str:
    return " ".join(re.sub(r"(?<=vars\.PROV_SOURCE \|\| ')[^']*", "", workflow).split())
