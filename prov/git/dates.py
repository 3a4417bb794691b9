"""Dates as users type them, read as git reads them."""

from prov.git.repo import Repo


def parse(repo: Repo, date: str) -> int | None:
    """Seconds since the epoch, or None if git cannot read it. A bare date means its midnight."""
    is_bare = "-" in date and date.replace("-", "").isdigit()
    moment = f"{date} 00:00:00" if is_bare else date  # git would fill in the present hour
    rows = repo.git("rev-parse", f"--since={moment}", "--since=now").split()
    seconds, now = (int(row.removeprefix("--max-age=")) for row in rows)
    if abs(seconds - now) <= 1 and date != "now":  # git answers "now" to what it cannot read
        return None
    return seconds
