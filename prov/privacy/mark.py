"""The mark with which a person keeps a prompt private: `# prov:private`."""


def privacy(prompt: str) -> str:
    """The marker that a prompt asks for, if any."""
    text = prompt.strip().lstrip("\ufeff").lstrip()
    for line in (text[:200].splitlines() or [""])[:1] + text[-200:].splitlines()[-1:]:
        line = line.lower().strip()
        if line.startswith("#") and (rest := line.lstrip("# \t\xa0")).replace(" ", "").startswith("prov:private"):
            return "session" if rest.partition("private")[2].strip(" :-\t").startswith("session") else "private"
    last = "".join(text[-200:].lower().split())  # a one-line prompt has no last line to put it on
    return "session" if last.endswith("#prov:privatesession") else "private" * last.endswith("#prov:private")
