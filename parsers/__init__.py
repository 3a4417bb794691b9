"""Outside formats in, typed values out. Nothing here imports from `prov`.

Agents' hooks load much of this package on each tool call. A module that they load keeps `re`, `json`, `typing` and
the like out of its top level: it imports them under `TYPE_CHECKING`, or in the function that needs them.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.agents import Agent


def _list_agents() -> tuple[str, ...]:
    """The names of the modules and packages in `parsers/agents`."""
    folder = os.path.join(os.path.dirname(__file__), "agents")
    names = set()
    for entry in os.listdir(folder):
        name = entry.removesuffix(".py")
        if name.startswith("_") or not name.isidentifier():
            continue
        # A package that was removed may have left its folder behind, with a `__pycache__` in it.
        if entry.endswith(".py") or os.path.exists(f"{folder}/{entry}/__init__.py"):
            names.add(name)
    return tuple(sorted(names))


AGENTS = _list_agents()


def agent(name: str) -> Agent:
    """The agent that `prov hook NAME` serves. Raises ValueError if there is none."""
    if name not in AGENTS:
        raise ValueError(f"unknown agent {name!r}; choose from {', '.join(AGENTS)}")
    found: Agent = __import__(f"parsers.agents.{name}", fromlist=["AGENT"]).AGENT
    return found


def all_agents() -> dict[str, Agent]:
    """Every agent, by its name in `AGENTS`. This loads what describes them, and none of their adapters."""
    return {name: agent(name) for name in AGENTS}


def run_by_agent() -> bool:
    """Whether an agent's shell has started this process, so that the agent reads its output."""
    variables = [name for each in all_agents().values() for name in each.SHELL_VARIABLES]
    return any(name in os.environ for name in variables)


def current_sessions() -> set[str]:
    """The ids of the sessions whose shell has started this process, for the agents that say."""
    variables = [each.SESSION_VARIABLE for each in all_agents().values()]
    return {os.environ[name] for name in variables if name and name in os.environ}
