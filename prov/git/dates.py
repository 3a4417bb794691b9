"""Dates as users type them, read as git reads them."""

from prov.errors import ProvError
from prov.git.repo import Repo


def parse(repo: Repo, date: str) -> int:
    """Seconds since the epoch. Raises ProvError if git cannot read it. A bare date means its midnight."""
    is_bare = "-" in date and date.replace("-", "").isdigit()
    moment = f"{date} 00:00:00" if is_bare else date  # git would fill in the present hour
    rows = repo.git("rev-parse", f"--since={moment}", "--since=now").split()
    seconds, now = (int(row.removeprefix("--max-age=")) for row in rows)
    if abs(seconds - now) <= 1 and date != "now":  # git answers "now" to what it cannot read
        raise ProvError(f"{date!r} is not a date in the past; give one such as 2026-12-01 or '2 weeks ago'")
    return seconds
