"""A run's figures, set against the goals and written as Markdown tables, which read well in a terminal too."""

import re
from collections import defaultdict

from measure import Cost
from repos import FETCHES, SIZES, TOPIC

START, END = "<!-- results: benchmarks/run.py --markdown replaces all from here -->\n", "<!-- to here -->\n"
NAMES = {"prov": "prov", "mattfogel": "mattfogel/prov", "git-ai": "git-ai", "entire": "Entire"}


def time(cost):
    seconds = cost.seconds
    text = f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"
    return "over " * cost.cut + text


def table(title, head, rows):
    rows = [list(head), *map(list, rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    text = "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)
    return f"### {title}\n\n{text}\n" if rows[1:] else ""


class Results:
    def __init__(self):
        self.costs = defaultdict(dict)  # by row, then by (size, tool); the size is "" where there is none
        self.scores = defaultdict(dict)  # by story, then by tool
        self.note_bytes = defaultdict(dict)  # by what was noted, then by tool
        self.failures = []

    def get(self, row, size, tool="prov"):
        return self.costs.get(row, {}).get((size, tool))

    def _limits(self):
        """(row, size, the baseline's name, the baseline, the largest ratio that meets the goal)."""
        for size in SIZES:

            def against(row, base, limit, size=size):
                return row, size, base, self.get(base, size), limit

            def beside(row, peer, limit, size=size):
                return row, size, NAMES[peer], self.get(row, size, peer), limit

            yield from (against(f"hook {when}ToolUse, Edit", "Python start", 3.5) for when in ("Pre", "Post"))
            yield from (beside("turn", peer, 0.5) for peer in ("git-ai", "entire"))
            if status := self.get("git status", size):
                starts = self.get("read-only shell command", size)
                yield "shell command", size, "2 hooks + 2 git status", starts + status + status, 1.2
            yield against("read-only shell command", "Python start", 7)
            yield beside("added to git commit", "mattfogel", 0.5)
            yield f"added to a rebase of {TOPIC}, per commit", size, "", Cost(0.003), 1
            yield f"notes ready after a rebase of {TOPIC}", size, "", Cost(1), 1
            for row, base in {"log FILE:LINE": "git blame -L", "blame": "git blame"}.items():
                if SIZES[size].revisions >= 1000:
                    for state in ("warm", "after a commit"):
                        yield against(f"{row}, {state}", base, 1 / 3)
                        yield from (beside(f"{row}, {state}", peer, 1 / 3) for peer in ("mattfogel", "git-ai"))
                    yield against(f"{row}, cold", base, 1.5)
        for word in ("common", "rare"):
            yield f"search, a {word} word", "large", "Python start", self.get("Python start", "large"), 15
        yield "first index", "large", "", Cost(60), 1
        few, many = (f"update after a fetch of {count} notes" for count in FETCHES)
        yield many, "large", f"{FETCHES[0]} notes", self.get(few, "large"), FETCHES[1] / FETCHES[0]
        yield few, "large", "first index", self.get("first index", "large"), 0.05
        yield "backfill of the corpus", "", "", Cost(20), 1

    def goals(self):
        """(what, result, goal, whether it is met). A goal for several sizes shows the worst of them."""
        worst = {}
        for row, size, name, base, limit in self._limits():
            if base and (cost := self.get(row, size)):
                ratio = cost.seconds / max(base.seconds, 1e-9)
                result = time(cost) + (f" = {ratio:.2f} x {name} ({time(base)})" if name else "")
                goal = f"{limit:.3g} x" if name else time(base)
                entry = ratio, (row + f", {size}" * bool(size), result, goal, ratio <= limit and not cost.cut)
                worst[row, name] = max(entry, worst.get((row, name), entry))
        order = {row: number for number, row in reversed([*enumerate(each[0] for each in self._limits())])}
        yield from (entry[1] for _, entry in sorted(worst.items(), key=lambda item: order[item[0][0]]))
        for what, size in ((what, sizes["prov"]) for what, sizes in self.note_bytes.items() if "prov" in sizes):
            yield f"note size, {what}", f"{size:.1f} bytes a line", "10 bytes", size <= 10
        peaks = [
            (c.mb, row, size) for row in self.costs for (size, tool), c in self.costs[row].items() if tool == "prov"
        ]
        own = [p for p in peaks if not p[1].startswith(("git ", "added to"))]  # the others are git's own
        for rows in (own, [p for p in peaks if "transcript" in p[1]]):
            if rows:
                mb, row, size = max(rows)
                yield f"memory, at most: {row}" + f", {size}" * bool(size), f"{mb:.0f} MB", "300 MB", mb <= 300

    def _peers(self):
        for size in (*SIZES, ""):
            for row in self.costs:
                costs = [self.get(row, size, tool) for tool in NAMES]
                if any(costs[1:]) and not row.startswith(("git ", "hook ", "Python")):
                    yield row, size, *((f"{time(c)}, {c.mb:.0f} MB" if c.mb else "none") if c else "" for c in costs)
        for what, sizes in self.note_bytes.items():
            if sizes.keys() - {"prov"}:
                yield f"note size, {what}", "", *(f"{sizes[t]:.1f} bytes a line" if t in sizes else "" for t in NAMES)

    def _own(self, sizes):
        def cell(row, size):
            if not (cost := self.get(row, size)):
                return ""
            starts = cost.seconds / self.get("Python start", size).seconds
            return f"{time(cost)} ({starts:,.{int(starts < 100)}f}), {cost.mb:.0f} MB"

        return [(row, *cells) for row in self.costs if any(cells := [cell(row, size) for size in sizes])]

    def markdown(self):
        goals = [(*row, "met" if met else "**missed**") for *row, met in self.goals()]
        sizes = [size for size in SIZES if self.get("Python start", size)]
        scores = [
            (story, *("{} of {}".format(*by_tool[tool]) if tool in by_tool else "" for tool in NAMES))[:-1]
            for story, by_tool in self.scores.items()
        ]
        parts = [
            table("Goals", ("what", "prov", "goal", ""), goals),
            table("Beside the peers", ("what", "size", *NAMES.values()), self._peers()),
            table("Lines right", ("story", *NAMES.values())[:-1], scores),
            table("prov at each size: time (Python starts), peak memory", ("what", *sizes), self._own(sizes)),
            table("Transcripts", ("what", "time (Python starts), peak memory"), self._own([""])[1:]),
            table("What did not run", ("tool", "work", "why"), self.failures),
        ]
        return "".join(parts)


def replace(page, text):
    """Put `text` between the markers of a page. A new page holds nothing else."""
    old = page.read_text() if page.exists() else START + END
    new, count = re.subn(f"(?s){re.escape(START)}.*{re.escape(END)}", lambda _: f"{START}\n{text}{END}", old)
    page.write_text(new if count else f"{old}\n{START}\n{text}{END}")
