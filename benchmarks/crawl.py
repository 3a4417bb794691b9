"""Crawls `prov serve` in the current repository, and reports each page that disagrees with another or with a command,
and each link that misses its target. Run: python benchmarks/crawl.py [--share 0.1]

Every file of every commit has a page, so only some of those are opened. Links to the others are checked against git.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import parse_qsl, quote, unquote, urlencode, urljoin, urlsplit
from urllib.request import ProxyHandler, build_opener
from xml.etree.ElementTree import Element, TreeBuilder
from zlib import crc32

from click.testing import CliRunner

from prov.cli.main import prov
from prov.query import usage
from prov.query.reason_words import title_of
from prov.query.wording import plain, prompt_of
from prov.web.conversation import anchor
from prov.web.files import LINES

PROV = Path(sys.executable).parent / "prov"
STATUSES = ("agent", "edited", "human", "unknown")
_VOID_TAGS = {"meta", "link", "img", "input", "br", "hr"}
_COMPARED = 200  # characters at the start of a line of code


# Reading pages and commands


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.builder = TreeBuilder()
        self.builder.start("page", {})

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        self.builder.start(tag, {name: value or "" for name, value in attributes})
        if tag in _VOID_TAGS:
            self.builder.end(tag)

    def handle_endtag(self, tag: str) -> None:
        self.builder.end(tag)

    def handle_data(self, data: str) -> None:
        self.builder.data(data)


def parse(html: str) -> Element:
    parser = _Parser()
    parser.feed(re.sub(r'<i class="\w+">|</i>', "", html))  # highlighting is most of a page's elements
    return parser.builder.end("page")


def having(within: Element, name: str) -> list[Element]:
    """The elements of a class."""
    return [each for each in within.iter() if name in each.get("class", "").split()]


def flat(text: str) -> str:
    return " ".join(plain(text).split())


def text_of(element: Element | None) -> str:
    return "" if element is None else flat("".join(element.itertext()))


def code(line: str) -> str:
    return flat(line.removeprefix("\ufeff")[:_COMPARED])


def code_of(line: Element) -> str:
    return code(line.findtext("code", ""))


def number_before(noun: str, text: str) -> int:
    found = re.search(rf"(\d[\d,]*) {noun}", text)
    return int(found[1].replace(",", "")) if found else 0


def badges(within: Element) -> str:
    return " ".join(map(text_of, having(within, "badge")))


def command(*args: str) -> Any:
    """A command's JSON. It runs in this process, which spares thousands of start-ups."""
    result = CliRunner().invoke(prov, [args[0], "--json", *args[1:]], catch_exceptions=False)
    return json.loads(result.stdout)


@lru_cache(maxsize=256)
def committed(commit: str, path: str) -> list[str] | None:
    """The lines of a file, or of a folder's listing; None if there is neither."""
    done = subprocess.run(["git", "cat-file", "-p", f"{commit}:{path}"], capture_output=True)
    return None if done.returncode else done.stdout.decode(errors="replace").split("\n")


class Address(NamedTuple):
    section: str
    name: str
    query: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, url: str) -> Address:
        parts = urlsplit(url)
        section, _, name = unquote(parts.path, errors="surrogateescape").removeprefix("/").partition("/")
        return cls(section or "overview", name, tuple(sorted(parse_qsl(parts.query))))

    def get(self, name: str) -> str:
        return dict(self.query).get(name, "")

    @property
    def page(self) -> Address:
        """The one address for all the lines that a file's page holds."""
        if self.section != "file" or not self.get("line"):
            return self
        first = (int(self.get("line")) - 1) // LINES * LINES + 1
        query = {"line": str(first) if first > 1 else "", "rev": self.get("rev")}
        return self._replace(query=tuple((name, value) for name, value in query.items() if value))

    @property
    def kind(self) -> str:
        if self.section == "file" and self.get("rev"):
            return "old file"
        return self.section if self.name or self.section in ("overview", "search") else f"{self.section} list"

    def __str__(self) -> str:
        path = quote(f"/{self.section}/{self.name}".removesuffix("/"), errors="surrogateescape")
        return f"{path}?{urlencode(self.query)}"


class Link(NamedTuple):
    fragment: str
    code: str | None  # the line that it stands beside, or None


class Crawl:
    def __init__(self, url: str, secret: str, options: argparse.Namespace) -> None:
        self._url = url
        self._secret = secret
        self._options = options
        self._opener = build_opener(ProxyHandler({}))
        self._queue: deque[Address] = deque()
        self._known: set[Address] = set()
        self._targets: dict[Address, dict[str, str | None]] = {}  # by page and id, the code of those that are lines
        self._links: dict[Address, dict[Link, Address]] = defaultdict(dict)  # by target, each with a page that has it
        self._facts: dict[tuple[str, ...], tuple[object, str]] = {}
        self.counts: Counter[str] = Counter()
        self.faults = 0

    def run(self) -> None:
        for row in command("sessions", "--limit=10000")["sessions"]:
            if row["title"]:
                self._agree(("title", row["session"]), flat(row["title"]), "prov sessions")
                self._visit(Address("conversation", row["session"]))
                self._visit(Address("search", "", (("q", flat(row["title"])),)))
        if self._options.share < 1:  # the folders on the way to a file may not be among the share
            for path in subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\0"):
                self._visit(Address("file", path))
        self._visit(Address("overview", ""))
        with suppress(KeyboardInterrupt):  # what has been read so far is still checked
            while self._queue:
                self._open(self._queue.popleft())
        self._check_links()

    def _visit(self, address: Address) -> None:
        """Lists are always read. Of the other pages, each run picks the same share."""
        options = self._options
        shares = {"old file": options.old_files, "search": options.searches, "overview": 1 / options.share}
        share = 1 if address.kind.endswith("list") else options.share * shares.get(address.kind, 1)
        if address not in self._known and crc32(str(address).encode()) < share * 2**32:
            self._known.add(address)
            self._queue.append(address)

    def _get(self, address: Address) -> Element | None:
        try:
            with self._opener.open(f"{self._url}{address}&token={self._secret}") as response:
                page = parse(response.read().decode())
        except (HTTPError, ConnectionError) as error:
            source = next(iter(self._links[address].values()), "the start")
            self._fault(f"{address}: {error}; linked from {source}")
            return None
        if having(page, "pending"):
            time.sleep(1)
            return self._get(address)
        self.counts[f"pages: {address.kind}"] += 1
        return page

    def _open(self, address: Address) -> None:
        page = self._get(address)
        if page is None:
            return
        self._note_links(address, page)
        checks: dict[str, Callable[[Address, Element], None]] = {
            "overview": self._overview,
            "file": self._file,
            "old file": self._file,
            "commit list": self._commit_rows,
            "commit": self._commit,
            "conversation list": self._conversation_rows,
            "conversation": self._conversation,
            "search": self._search,
        }
        if address.kind in checks:
            checks[address.kind](address, page)

    def _fault(self, text: str) -> None:
        self.faults += 1
        print(plain(text), flush=True)

    def _agree(self, subject: tuple[str, ...], value: object, source: object) -> None:
        """Everything that speaks of a subject must say the same."""
        known = self._facts.get(subject)
        if known is None:
            self._facts[subject] = (value, str(source))
        else:
            self._same(" ".join(subject), value, source, *known)

    def _same(self, subject: str, value: object, source: object, other: object, other_source: object) -> None:
        self.counts["comparisons"] += 1
        if value != other:
            self._fault(f"{subject}: {source} has {value!r:.300}, but {other_source} has {other!r:.300}")

    # Links

    def _note_links(self, address: Address, page: Element) -> None:
        lines = set(having(page, "line"))
        named = [each for each in page.iter() if "id" in each.attrib]
        self._targets[address] = {each.attrib["id"]: code_of(each) if each in lines else None for each in named}
        self._same("ids", len(self._targets[address]), address, len(named), "a page without repeated ones")
        beside = {line[0]: code_of(line) for line in lines}
        for link in page.iter("a"):
            url = urljoin(str(address), link.attrib["href"])
            if not url.startswith("/"):
                continue  # a pull request or an issue, on its host
            target = Address.parse(url).page
            self._links[target].setdefault(Link(urlsplit(url).fragment, beside.get(link)), address)
            is_endless = address.kind == target.kind == "old file" or target.get("limit")
            if not is_endless:
                self._visit(target)

    def _check_links(self) -> None:
        for target, links in self._links.items():
            if target in self._targets:
                how, ids = "followed", self._targets[target]
            elif target.kind == "old file":
                lines = committed(target.get("rev"), target.name)
                self._same(f"{target} exists", True, next(iter(links.values())), lines is not None, "git")
                how, ids = "checked against git", {f"L{n}": code(line) for n, line in enumerate(lines or [], 1)}
            else:
                self.counts["links: not followed"] += len(links)
                continue
            self.counts[f"links: {how}"] += len(links)
            for link, source in links.items():
                if link.fragment and link.fragment not in ids:
                    self._fault(f"{source} links to {target}#{link.fragment}, which is not there")
                elif link.code is not None and link.code != ids[link.fragment]:
                    self._fault(f"{source} links to {target}#{link.fragment}, which is another line")

    # Each kind of page

    def _overview(self, address: Address, page: Element) -> None:
        self._conversation_rows(address, page)
        label = text_of(page.find(".//header//b"))
        commits = number_before("commit", label)
        if not having(page, "tiles"):
            return
        stats = command("stats", _last(commits) if commits else "HEAD")
        tiles = [number_before("line", text_of(tile[-1])) for tile in having(page, "tiles")[0]]
        self._same("lines", tiles[:4], address, [stats["totals"][status] for status in STATUSES], "prov stats")
        self._same("commits", commits or stats["commits"], address, stats["commits"], "prov stats")
        self._same("tokens", text_of(page.find(".//*[@id='tokens']//dd")), address, _spending(stats), "prov stats")
        columns = [text_of(title).partition(",")[0] for title in page.findall(".//g/title") if "," in text_of(title)]
        periods = [row["name"] for row in stats["periods"]]
        self._same("periods", columns, address, periods[len(periods) - len(columns) :], "prov stats")

    def _file(self, address: Address, page: Element) -> None:
        source = page.find(".//*[@id='source']")
        if source is None or not having(source, "line"):
            return
        shown = {}  # by number: the code, the title and whether it is edited
        for run in having(source, "run"):
            title = flat(run[0].get("title", ""))
            for line in having(run, "line"):
                shown[int(line.attrib["id"][1:])] = (code_of(line), title, "changed" in line.attrib["class"])
        at = [f"--rev={address.get('rev')}"] if address.get("rev") else []
        rows = command("blame", f"./{address.name}", f"-L{min(shown)},{max(shown)}", *at)["lines"]
        for row in rows:
            origin = row["origin"]
            title = flat(origin["title"] or shown[row["line"]][1]) if origin else ""
            blamed = (code(row["text"]), title, row["status"] == "edited")
            self._same(f"line {row['line']}", shown[row["line"]], address, blamed, "prov blame")
        counts = text_of(having(page, "filebar")[0][-1])
        statuses = Counter(row["status"] for row in rows)
        self._same(
            "counts", +Counter({each: number_before(each, counts) for each in STATUSES}), address, statuses, "blame"
        )
        for number in {row["status"]: row["line"] for row in rows}.values():  # the last of each status
            self._story(address, number, at)

    def _story(self, file: Address, number: int, at: list[str]) -> None:
        address = Address("why", file.name, tuple((dict(file.query) | {"line": str(number)}).items()))
        page = self._get(address)
        if page is None:
            return
        self._note_links(address, page)
        [row] = command("log", f"./{file.name}:{number}", "--history", *at)["lines"]
        origin = row["origin"]
        prompts = [text_of(each) for each in having(page, "prompt")]
        commits = list(_linked(having(page, "facts")[0], "commit"))
        shown = (badges(page).split()[0], prompts[:1], commits, len(page.findall(".//ol/li[@class]")))
        own_prompt = [flat(prompt_of(origin))] if origin else []
        logged = (row["status"], own_prompt, [row["commit"]] if row["commit"] else [], len(row["history"]))
        self._same("story", shown, address, logged, "prov log")
        letters = _letters(text_of(page))
        for reason in origin["reasons"] if origin else []:
            self._same(f"reason {reason['text']!r:.80}", _letters(reason["text"]) in letters, address, True, "prov log")

    def _commit_rows(self, address: Address, page: Element) -> None:
        for row in page.iterfind(".//main//ul/li[a]"):
            link = row.findall("a")[0]
            if row.get("class") == "under":
                self._agree(("title", urlsplit(link.attrib["href"]).fragment), text_of(link), address)
            elif "stop" in link.get("class", ""):
                [commit] = _linked(row, "commit")
                self._agree(("prompts", commit), number_before("prompt", badges(row)), address)

    def _commit(self, address: Address, page: Element) -> None:
        self._commit_rows(address, page)
        shown = command("show", address.name)
        header = page.findall(".//main/header")[0]
        own = [prompt["turn"] for prompt in shown["prompts"] if not prompt["earlier"]]
        own += [removal["origin"]["turn"] for removal in shown["removals"]]
        own = [anchor(turn) for turn in dict.fromkeys(own)]
        earlier = [f"earlier-{anchor(prompt['turn'])}" for prompt in shown["prompts"] if prompt["earlier"]]
        self._agree(("prompts", shown["commit"]), len(own), "prov show")
        self._agree(("prompts", shown["commit"]), number_before("prompt", badges(header)), address)
        self._same("own prompts", _ids(page, ".//main/article"), address, own, "prov show")
        self._same("earlier prompts", _ids(page, ".//*[@id='earlier']/article"), address, earlier, "prov show")
        self._same("tokens", _tokens(header), address, usage.words(shown), "prov show")
        keys = " ".join(map(text_of, having(page, "key")))
        totals = [shown["totals"][status] for status in STATUSES]
        self._same("lines", [number_before(status, keys) for status in STATUSES], address, totals, "prov show")
        for prompt in shown["prompts"]:
            self._agree(("title", anchor(prompt["turn"])), flat(title_of(prompt)), f"prov show {address.name}")

    def _conversation_rows(self, address: Address, page: Element) -> None:
        for row in page.iterfind(".//main//ul/li[a]"):
            [session] = _linked(row, "conversation")
            if not text_of(row[0]).startswith("(no prompt"):
                self._agree(("title", session), text_of(row[0]), address)
            self._agree(("turns", session), number_before("turn", badges(row)), address)

    def _conversation(self, address: Address, page: Element) -> None:
        session = address.name
        shown = command("show", session)
        header = page.findall(".//main/header")[0]
        if shown["title"]:
            self._agree(("title", session), flat(shown["title"]), "prov show")
            self._agree(("title", session), text_of(header[0]), address)
        self._agree(("turns", session), len(shown["turns"]), "prov show")
        self._agree(("turns", session), number_before("turn", badges(header)), address)
        self._same("tokens", _tokens(header), address, usage.words(shown), "prov show")
        turns = [anchor(turn["turn"]) for turn in shown["turns"]]
        self._same("turns", _ids(page, ".//main/article"), address, turns, "prov show")
        for turn, card in zip(shown["turns"], page.iterfind(".//main/article"), strict=False):
            commits = [commit["id"] for commit in turn["commits"] if commit["reach"] != "none"]
            self._same(f"commits of {turn['turn']}", list(_linked(card, "commit")), address, commits, "prov show")
            messages = len(having(card, "message") + having(card, "tool"))
            said = 0 if turn["partial"] else 1 + len(turn["messages"])
            self._same(f"messages of {turn['turn']}", messages, address, said, "prov show")
            if turn["commits"]:
                self._agree(("title", anchor(turn["turn"])), flat(title_of(turn)), f"prov show {session}")

    def _search(self, address: Address, page: Element) -> None:
        cards = page.findall(".//main/article")
        if not cards and "give 1 to" in text_of(page):
            return
        hits = command("search", "--limit=30", "--", address.get("q"))["hits"]
        titles = [flat(title_of(hit)) for hit in hits]
        self._same("hits", [text_of(card[0]) for card in cards], address, titles, "prov search")
        for hit, card in zip(hits, cards, strict=False):
            places = [Address.parse(link.attrib["href"]) for link in having(card, "places")[0].iter("a")]
            starts = {(run.get("commit", ""), run["path"], run["start"]) for run in hit["lines"] + hit["former_lines"]}
            if "on no branch" in text_of(card):  # it may lead to a squash instead
                continue
            linked = {(place.get("rev"), place.name, int(place.get("line"))) for place in places}
            self._same(f"places of {hit['turn']}", linked, address, linked & starts, "prov search")
            self._same(f"{hit['turn']} has a link", bool(linked), address, bool(starts), "prov search")
            for place in places[:1]:
                self._same(f"turn at {place}", hit["turn"], address, self._turn_reached(place), "prov blame")

    def _turn_reached(self, place: Address) -> str | None:
        """That of the line which a hit's link picks. The server is asked only if the link's own line is another's."""
        turn = _turn_at(place)
        if not place.get("turn") or turn == place.get("turn"):
            return turn
        self.counts["links: led on to the hit's own line"] += 1
        page = self._get(place._replace(section="why"))
        link = None if page is None else page.find(".//header/h2/a")
        return None if link is None else _turn_at(Address.parse(link.attrib["href"]))


def _turn_at(place: Address) -> str | None:
    at = [f"--rev={place.get('rev')}"] if place.get("rev") else []
    [row] = command("blame", f"./{place.name}", f"-L{place.get('line')},+1", *at)["lines"]
    return row["origin"] and row["origin"]["turn"]


def _linked(within: Element, section: str) -> Iterator[str]:
    addresses = (Address.parse(link.attrib["href"]) for link in within.iter("a") if link.attrib["href"][0] == "/")
    return (address.name for address in addresses if address.section == section)


def _ids(page: Element, path: str) -> list[str]:
    return [each.attrib["id"] for each in page.iterfind(path)]


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text)


def _tokens(within: Element) -> str:
    return "".join(map(text_of, having(within, "tokens"))).removeprefix("Tokens: ")


def _spending(stats: Any) -> str:
    return flat(f"{usage.words(stats)} {usage.lead_up_words(stats)}") if stats["tokens"] else ""


def _last(commits: int) -> str:
    """The shortest range on the first-parent line that has at least so many commits."""
    for steps in range(1, commits + 1):
        revisions = f"HEAD~{steps}..HEAD"
        if int(subprocess.check_output(["git", "rev-list", "--count", revisions])) >= commits:
            break
    return revisions


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the files, commits and conversations to open")
    parser.add_argument("--old-files", type=float, default=0.01, help="the further share of files at a commit")
    parser.add_argument("--searches", type=float, default=0.1, help="the further share of titles to search for")
    options = parser.parse_args()
    with subprocess.Popen([PROV, "serve", "--port=0", "--no-open"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url, secret = re.search(r"(http://\S+?)/\S*token=(\w+)", server.stdout.readline()).groups()
            crawl = Crawl(url, secret, options)
            crawl.run()
        finally:
            server.terminate()
    for name, count in sorted(crawl.counts.items()):
        print(f"{count:>9,} {name}")
    print(f"{crawl.faults:>9,} faults")
    return 1 if crawl.faults else 0


if __name__ == "__main__":
    sys.exit(main())
