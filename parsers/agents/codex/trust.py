"""Codex skips a hook without a word until the user trusts it. This reads its record of that, and never writes it.

It is a `hook_settings.TrustRecord`. Every check of any agent's hooks loads it, so its slow imports wait until needed.
"""

import json
import os
import re
from collections.abc import Iterator

from parsers.hook_settings import HookFile, Json


def record_path(folder: str) -> str:
    return os.path.join(folder, "config.toml")


def _config(folder: str) -> Json:
    import tomllib

    try:
        with open(record_path(folder), encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except FileNotFoundError:
        return {}


def switch(folder: str) -> str:
    features = _config(folder).get("features", {})
    if features.get("hooks", features.get("codex_hooks")) is False:
        return f"hooks are turned off under [features] in {folder}/config.toml; turn them on"
    return ""


def problem(folder: str, file: HookFile) -> str:
    try:
        config = _config(folder)
    except ValueError as error:
        return f"{folder}/config.toml is not valid TOML ({error}); fix it"
    if turned_off := switch(folder):
        return turned_off
    paths = {file.path, os.path.realpath(file.path)}
    is_projects = os.path.dirname(file.path) != folder.rstrip("/")
    if is_projects:
        roots = {file.root, file.main_root}  # a linked worktree has its main checkout's trust
        paths |= {os.path.join(root, os.path.relpath(file.path, file.root)) for root in roots}
        if not any(_is_trusted_project(config, root) for root in roots):
            return "this project is not trusted, so its hooks are skipped; start Codex here, trust it, and run /hooks"
    skipped = list(_skipped_events(config, file, paths))
    if skipped:
        return f"{', '.join(skipped)}: not trusted, or turned off; approve prov's hooks in Codex's /hooks"
    return ""


def _is_trusted_project(config: Json, root: str) -> bool:
    return bool(config.get("projects", {}).get(root, {}).get("trust_level") == "trusted")


def _skipped_events(config: Json, file: HookFile, paths: set[str]) -> Iterator[str]:
    """The event of each of prov's hooks that is not trusted under any of the file's `paths`.

    Codex keeps a grant under the hook's position in the file, with a hash of its content.
    """
    granted = config.get("hooks", {}).get("state", {})
    for event, groups in file.values["hooks"].items():
        name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
        for number, group in enumerate(groups):
            for index, hook in enumerate(group.get("hooks", [])):
                grants = [granted.get(f"{path}:{name}:{number}:{index}", {}) for path in paths]
                wanted = _hash({**group, "event_name": name, "hooks": [{"async": False, **hook}]})
                is_trusted = any(_allows(grant, wanted) for grant in grants)
                if hook.get("command") in file.commands and not is_trusted:
                    yield event


def _allows(grant: Json, wanted_hash: str) -> bool:
    return bool(grant.get("trusted_hash") == wanted_hash and grant.get("enabled", True))


def _hash(identity: Json) -> str:
    import hashlib

    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()
