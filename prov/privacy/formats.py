"""Secrets that show by their form, and are checked in code: cards, mnemonics, pgpass rows and random fields."""

from __future__ import annotations

from prov.privacy.scan import ALNUM, DIGITS, masked, occurrences, only, stencil

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from prov.privacy.scan import Span

_DIGITS = stencil(DIGITS)
_CARD_GROUPS = ((4, 4, 4, 4, 3), (4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (16,), (15,))
_CARD_LAYOUTS = [b" ".join(b"x" * size for size in groups) for groups in _CARD_GROUPS]
_ISSUERS = ("22", "23", "24", "25", "26", "27", "3", "4", "5", "6")

_FIELD_CHARACTERS = stencil(ALNUM + "_%+-")
_RANDOM_SIZE = 24  # characters, at least
_PUBLIC_FIELDS = ("id", "hash", "sha", "sum", "digest", "integrity", "etag", "cursor", "name", "list", "ref", "version")

_MNEMONIC_NAMES = ("mnemonic", "seed", "phrase", "wallet", "recovery", "metamask", "12 words", "24 words")
_MNEMONIC_WORDS = 12  # at least; each has three to eight letters
_MNEMONIC_REACH = 60  # characters from the name to the first word
_MNEMONIC_SIZE = 400  # characters
# Common in prose, and in no wallet's list of words.
_PROSE = {"the", "and", "for", "with", "are", "not", "was", "from", "but", "has", "its", "should", "does", "new"}


def secrets(text: str, lower: str) -> Iterator[Span]:
    digits = masked(text, _DIGITS)
    if digits.count(b"xxxx") >= 3:
        yield from _cards(text, digits)
    if text.count(":") >= 4:
        yield from _pgpass_rows(text)
    if "=" in text:
        yield from _random_fields(text)
    for name in _MNEMONIC_NAMES:
        if name in lower:
            yield from _mnemonics(text, lower, name)


def _cards(text: str, digits: bytes) -> Iterator[Span]:
    padded = b" " + digits + b" "
    for layout in _CARD_LAYOUTS:
        start = -1
        while (start := padded.find(b" " + layout + b" ", start + 1)) >= 0:
            end = start + len(layout)
            if _is_card(text[start:end]) and not _is_part_of_more(text, start, end):
                yield "card", start, end


def _is_card(written: str) -> bool:
    number = "".join(character for character in written if character not in " -\xa0")
    if not only(number, DIGITS) or not number.startswith(_ISSUERS):
        return False
    doubled = [int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(number))]
    return sum(each // 10 + each % 10 for each in doubled) % 10 == 0  # Luhn's check


def _is_part_of_more(text: str, start: int, end: int) -> bool:
    """As in a fraction, an id or a path."""
    before = text[max(start - 1, 0) : start]
    after = text[end : end + 1]
    return bool(before and before in ALNUM + "._-/") or bool(after and after in ALNUM + "_-")


def _pgpass_rows(text: str) -> Iterator[Span]:
    """host:port:database:user:password"""
    at = 0
    for word in [word for word in text.split() if word.count(":") >= 4]:
        start = text.index(word, at)
        at = start + len(word)
        row = word.rstrip(word[0]) if word[0] in "\"'`" else word
        host, port, database, user, password = row.split(":", 4)
        is_literal = password and password[0] not in "$<{\0"
        if host and is_literal and _is_database_login(port, database, user):
            yield "password", start + len(row) - len(password), start + len(row)


def _is_database_login(port: str, database: str, user: str) -> bool:
    is_port = port == "*" or (port.isdigit() and len(port) in (4, 5))
    has_names = all(name and only(name, ALNUM + "_-.*@") and not name.isdigit() for name in (database, user))
    is_address = only(port + database + user, DIGITS + "abcdef")  # IPv6
    return is_port and has_names and not is_address


def _random_fields(text: str) -> Iterator[Span]:
    """`name=value`, where the value is long and random: a cookie, a variable or a parameter of any name."""
    runs = masked(text, _FIELD_CHARACTERS) + b" "
    sign = -1
    while (sign := runs.find(b" " + b"x" * _RANDOM_SIZE, sign + 1)) >= 0:
        name = text[max(sign - 30, 0) : sign].lower()
        if text[sign] != "=" or not name[-1:].isalnum() or name.endswith(_PUBLIC_FIELDS):
            continue
        from prov.privacy import shapes  # few texts need it, and hooks pay for each import

        end = runs.index(b" ", sign + 1)
        value = text[sign + 1 : end]
        is_mixed = shapes.has_both_cases(value) and shapes.has_letter_and_digit(value)
        if is_mixed and shapes.is_opaque(value):
            yield "secret", sign + 1, end


def _mnemonics(text: str, lower: str, name: str) -> Iterator[Span]:
    read = 0
    for at in occurrences(lower, name):
        start = at + len(name)
        if start < read:
            continue
        run = _wallet_words(text, start)
        plurals = sum(text[end - 1] == "s" and text[end - 2] != "s" for _, end in run)  # wallets' words have few
        if len(run) >= _MNEMONIC_WORDS and plurals <= len(run) / 4:
            read = run[-1][1]
            yield "mnemonic", run[0][0], read


def _wallet_words(text: str, start: int) -> list[tuple[int, int]]:
    """The start and end of each word in the first long run that begins near `start`, or else in the last short one."""
    run: list[tuple[int, int]] = []
    for word_start, word_end, word in _words(text, start, start + _MNEMONIC_SIZE):
        if only(word, DIGITS + ".)"):  # a list's numbers
            continue
        if _may_be_wallet_word(word):
            run.append((word_start, word_end))
            if text[word_end : word_end + 1] in " ,\t\r\n":
                continue
        if len(run) >= _MNEMONIC_WORDS or word_start > start + _MNEMONIC_REACH:
            break
        run = []
    return run


def _may_be_wallet_word(word: str) -> bool:
    return 3 <= len(word) <= 8 and word.isalpha() and word.islower() and word not in _PROSE


def _words(text: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    """The words in a stretch of text, with their places, and without the punctuation around them."""
    for spaced in text[start:end].replace("=", " ").replace(",", " ").split():
        word = spaced.strip("\"'`.;()")
        start = text.index(word, start)
        yield start, start + len(word), word
        start += len(word)
