"""Signs that a passage of a conversation is about a change to the code, and not about something else."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from prov.privacy import approval

# A name that no prose holds by chance: `quoted`, snake_case, camelCase, file.ext, call().
_NAME = re.compile(
    r"`([\w./-]{3,100})(?:\(\))?`|\b([A-Za-z]\w{0,60}_\w{1,60}|[A-Za-z][a-z]{1,30}(?:[A-Z][a-z]{2,30}){1,8}"
    r"|[\w-]{2,60}\.[a-z]{1,5}|\w{3,60}(?=\(\)))\b",
    re.ASCII,
)
_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|type|struct|interface|const) +(\w+)", re.ASCII)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_STEM = 5  # letters that two forms of one word are taken to have in common
_COMMON = """
    about after also another any app are back been before being but check could data does done each file find from get
    has have help her here his home how index into like list look main more most much need new next not note notes
    other our out over read really run same send set shall should show some start still test tests text than their
    there they thing think time used using very want was way were what when where which while who why will work would
    write
"""
# Words that belong to programming, chosen because everyday talk has little use for them.
_PROGRAMMING = r"""
    api backend backoff boolean cach(?:e[sd]?|ing) callbacks? changelog cli codebase compiler? config css
    databases? debug\w* docstrings? endpoints? frontend gateway git html json linter middleware mutex parser readme
    refactor\w* regex repository retr(?:y|ies|ying) sql stack\s?trace timeouts? times\sout (?:unit|integration)\stests?
    yaml datenbank fehlermeldung zeitüberschreitung quellcode passerelle pasarela reintent\w+ таймаут\w* шлюз\w*
"""
# Everyday talk has these too, so it takes two of them.
_AMBIGUOUS = r"""
    bugs? client code errors? exceptions? functions? import modules? null queue schema server sockets? tests? variables?
    fehler funktion\w* fonctions? erreurs? función função funzione функци\w+ ошибк\w+
"""
_PROGRAMMING_UNSPACED = """
    代码 函数 接口 重试 超时 网关 缓存 数据库 变量 模块 报错 重构 程式碼 関数 実装 リトライ 再試行
    タイムアウト ゲートウェイ キャッシュ データベース バグ 함수 재시도 타임아웃 버그
"""
_SOFTWARE = re.compile(
    rf"(?<![a-z])(?:{'|'.join(_PROGRAMMING.split())})(?![a-z])|{'|'.join(_PROGRAMMING_UNSPACED.split())}", re.I
)
_PERHAPS_SOFTWARE = re.compile(rf"\b(?:{'|'.join(_AMBIGUOUS.split())})\b")
_CORRESPONDENCE = re.compile(
    r"\b(?:dear|sincerely|(?:kind|best) regards|sehr geehrte\w*|grüßen?|cordialement|estimad[oa]|atentamente"
    r"|(?:draft|write|reword) (?:me )?(?:an?|my|the|this) (?:\w+ ){0,2}(?:letter|e-?mail|(?:note|message) to))\b"
    r"|尊敬的|亲爱的|封信|拝啓|手紙",
    re.I,
)
# How people speak of their own lives.
_PERSONAL = re.compile(
    r"\b(?:my|myself|should i|i(?:['\u2019]m| am| was| feel| felt| can['\u2019]?t| cannot| got| had)"
    r"|mein\w{0,2}|mon|ma|mes|mis?|meu|minha|mi[oa]|мой|моя|моё|мои|моей|меня)\b|我|私|僕",
    re.I,
)
_UNTELLING = frozenset(_COMMON.split()) | approval.VOCABULARY


class ChangedCode:
    """What a turn changed. `lines` gives the lines that it added or removed, and is called only if they are needed."""

    def __init__(self, paths: Collection[str], lines: Callable[[], str] = str) -> None:
        self.paths = paths
        self._lines = lines

    @cached_property
    def _text(self) -> str:
        return "\n".join([*self.paths, self._lines()])

    @cached_property
    def _terms(self) -> set[str]:
        files = [os.path.basename(path).partition(".")[0] for path in self.paths]
        named = " ".join([*files, *_DEFINITION.findall(self._text)])
        return terms(" ".join(_PIECE.findall(named)))

    def is_named_in(self, passage: str) -> bool:
        """Whether the passage names one of its files or identifiers, as code is written."""
        return any(name in self._text for name in names(passage))

    def is_mentioned_in(self, passage: str) -> bool:
        """Whether the passage names it, or has a word from the name of a file or a definition: "retry" for retry.py."""
        return self.is_named_in(passage) or not self._terms.isdisjoint(terms(passage))


def terms(text: str) -> set[str]:
    """The stems of the words that could tell one subject from another."""
    telling = (word for word in approval.words(text) if len(word) > 2 and word not in _UNTELLING)
    return {word.removesuffix("s").replace("y", "i")[:_STEM] for word in telling}  # "retry" and "retries" are one


def is_software(passage: str) -> bool:
    if "`" in passage or _SOFTWARE.search(passage):
        return True
    return len({word.rstrip("s") for word in _PERHAPS_SOFTWARE.findall(passage.lower())}) > 1


def is_correspondence(passage: str) -> bool:
    """Whether it asks for or holds a letter, which may well speak of software and still be no part of the work."""
    return bool(_CORRESPONDENCE.search(passage))


def is_personal(prompt: str, replies: Iterable[str]) -> bool:
    """Whether someone speaks of their own life, and nobody of software. Code has everyday words too: sleep, salary."""
    if not _PERSONAL.search(prompt):
        return False
    return not any(is_software(text) or names(text) for text in (prompt, *replies))


def names(passage: str) -> set[str]:
    return {quoted or bare for quoted, bare in _NAME.findall(passage)}
