"""Codex skips a hook without a word until the user trusts it. This reads its record of that, and never writes it."""

import hashlib
import json
import os
import re
import tomllib

from prov.git.repo import Repo
from prov.install.agents import Json


def _config(folder: str) -> Json:
    try:
        with open(os.path.join(folder, "config.toml"), encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except FileNotFoundError:
        return {}


def switch(folder: str) -> str | None:
    """The setting that turns all of Codex's hooks off, in words."""
    features = _config(folder).get("features", {})
    if features.get("hooks", features.get("codex_hooks")) is False:
        return f"hooks are turned off under [features] in {folder}/config.toml; turn them on"
    return None


def problem(folder: str, repo: Repo, path: str, settings: Json, commands: set[str]) -> str | None:
    """Why Codex, whose own files are in `folder`, would skip these commands from the hook file at `path`."""
    try:
        config = _config(folder)
    except ValueError as error:
        return f"{folder}/config.toml is not valid TOML ({error}); fix it"
    if turned_off := switch(folder):
        return turned_off
    files = {path, os.path.realpath(path)}
    if os.path.dirname(path) != folder.rstrip("/"):
        roots = {repo.root, os.path.dirname(repo.common)}  # a linked worktree has its main checkout's trust
        files |= {os.path.join(root, os.path.relpath(path, repo.root)) for root in roots}
        if all(config.get("projects", {}).get(root, {}).get("trust_level") != "trusted" for root in roots):
            return "this project is not trusted, so its hooks are skipped; start Codex here, trust it, and run /hooks"
    granted, skipped = config.get("hooks", {}).get("state", {}), []
    for event, groups in settings["hooks"].items():
        name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
        for number, group in enumerate(groups):
            for index, hook in enumerate(group.get("hooks", [])):
                grants = [granted.get(f"{file}:{name}:{number}:{index}", {}) for file in files]
                wanted = _hash({**group, "event_name": name, "hooks": [{"async": False, **hook}]})
                trusted = any(each.get("trusted_hash") == wanted and each.get("enabled", True) for each in grants)
                skipped += [event] * (hook.get("command") in commands and not trusted)
    return (
        f"{', '.join(skipped)}: not trusted, or turned off; approve prov's hooks in Codex's /hooks" if skipped else None
    )


def _hash(identity: Json) -> str:
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()
