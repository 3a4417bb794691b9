"""Tells a prompt that accepts a proposal ("yes", "do 1 and 3") from one that stands by itself ("fix the typo").

Length says nothing about that, so an approval is known by its words. A prompt in words that are not listed here stands
by itself.
"""

# ruff: noqa: RUF001 - the word lists are in many scripts

from __future__ import annotations

import re
import unicodedata
from enum import Enum

_LONGEST = 300  # characters; a longer prompt says for itself what it wants

_YES = """
    y yes yep yeah yea yup ya sure agreed approved lgtm absolutely definitely 👍 ✅ +1
    ja jawohl genau gerne gern einverstanden oui ouais d'accord volontiers sí si claro sim sì certo tak ano evet kyllä
    igen iya да ага конечно так ναι כן نعم بله हाँ हां 네 예 응 그래 vâng ใช่
    是 是的 对 对的 對 可以 同意 没问题 沒問題 はい うん ええ
"""
# These may only acknowledge what was said, before the person turns to something else.
_OKAY = """
    ok okay k kk alright fine good great cool perfect right 👌
    gut klar passt bien parfait vale bueno perfecto beleza bene goed prima oké okej dobrze tamam хорошо ладно ок
    좋아 좋아요 好 好的 好啊 行 嗯 了解 いいよ いいです オッケー
"""
_GO_ON = """
    go proceed continue resume ahead
    weiter weitermachen los vas-y allez-y continuez adelante dale hazlo continúa continua sigue procede prossiga vai
    procedi fallo doorgaan kontynuuj devam давай давайте продолжай делай действуй
    계속 계속해 진행해 진행해줘 해줘 해주세요
    继续 繼續 开始 開始 お願い おねがい 続けて 進めて どうぞ
"""
_VERBS = """
    do try fix implement apply add make use take pick choose execute build change update address remove keep
    mach mache machen nimm fais faites haz faz faça fai doe zrób yap сделай 做 改 执行 实现 选 やって 実装
"""
_REFERENCES = """
    it this that these those them both all everything rest so again plan option options suggestion suggestions
    proposal approach recommendation changes fixes implementation first second third last former latter
    das es beides alle alles le ça cela tout eso todo ambos opción isso tudo opção tutto het dat это всё
    这样 這樣 这么 这个 那个 全部 都 方案 それ これ 両方
"""
_FILLERS = """
    please pls thanks thank you let's lets let us the a and with for on up of to too also then now just can could we i
    sorry done issue item step point one two three four five ones
    your as suggested proposed sounds looks makes sense idea give carry going number only me that's
    bitte danke und wir so s'il te vous plaît merci et por favor gracias y e pode per favore va maar graag lütfen
    пожалуйста и 请 請 吧 就 和 与 了 的 按 第 个 谢谢 します しま して ください で を と です 番
"""

YES = frozenset(_YES.split())
OKAY = frozenset(_OKAY.split())
GO_ON = frozenset(_GO_ON.split())
VERBS = frozenset(_VERBS.split())
REFERENCES = frozenset(_REFERENCES.split())
VOCABULARY = YES | OKAY | GO_ON | VERBS | REFERENCES | frozenset(_FILLERS.split())

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese put no space between words
_UNSPACED_WORDS = sorted((word for word in VOCABULARY if re.match(f"[{_UNSPACED}]", word)), key=len, reverse=True)
_LETTER = rf"(?:[^\W\d{_UNSPACED}]|[\u0900-\u0963])"  # Python takes Devanagari's vowel signs for no part of a word
_WORD = re.compile("|".join([*_UNSPACED_WORDS, rf"{_LETTER}+(?:['-]{_LETTER}+)*", r"\+1|\d+|[\w👍✅👌]"]))
_CHOICE = re.compile(r"\d{1,2}|[a-d]")
_PAUSE = re.compile(r"[,.!:;)\n、。—]| - ")
_PLAIN_YES = ("yes", "yep", "yeah", "yup")  # "si" and "так" also start ordinary sentences, so they need a pause


class Approval(Enum):
    NONE = "the prompt stands by itself"
    BARE = "it only accepts: 'yes', 'do 1 and 3'"
    QUALIFIED = "it accepts, and says more: 'yes, but keep the old name'"
    DOUBTFUL = "it may accept, or may change the subject: 'ok, now fix the typo'"


def words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    return _WORD.findall(plain)


def of(prompt: str) -> Approval:
    if len(prompt) > _LONGEST or prompt.lstrip().startswith("/"):
        return Approval.NONE
    said = words(prompt)
    if _only_accepts(said):
        return Approval.BARE
    first_word = said[0] if said else ""
    if first_word in _PLAIN_YES:
        return Approval.QUALIFIED
    return _by_clauses(prompt, first_word)


def _by_clauses(prompt: str, first_word: str) -> Approval:
    """For a prompt that says more than an approval does: what its first clause, or one after an "ok", makes of it."""
    clauses = _PAUSE.split(unicodedata.normalize("NFKC", prompt).strip())
    opening = words(clauses[0])
    if _plainly_accepts(opening):
        return Approval.QUALIFIED
    acknowledges = first_word in ("ok", "okay") or (_only_accepts(opening) and not OKAY.isdisjoint(opening))
    if not acknowledges and not _CHOICE.fullmatch(" ".join(opening)):
        return Approval.NONE
    if len(clauses) > 1 and _plainly_accepts(words(clauses[1])):
        return Approval.QUALIFIED
    return Approval.DOUBTFUL


def choices(prompt: str) -> set[str]:
    """The numbers and letters by which a prompt may name items of a list: 1, 2, 3 and b for "do 1-3 and B"."""
    found = {word for word in words(prompt) if _CHOICE.fullmatch(word)}
    for first, last in re.findall(r"\b(\d{1,2}) ?(?:-|to) ?(\d{1,2})\b", prompt):
        found.update(str(number) for number in range(int(first), int(last) + 1))
    return found


def _only_accepts(said: list[str]) -> bool:
    if not all(word in VOCABULARY or _CHOICE.fullmatch(word) for word in said):
        return False
    accepts = any(word in YES or word in OKAY or word in GO_ON for word in said)
    return accepts or _refers(said) or said == ["please", "do"]


def _plainly_accepts(said: list[str]) -> bool:
    """Whether a clause is a "yes" or a "do it", and no mere "ok" or "first"."""
    return _only_accepts(said) and any(word in YES or word in GO_ON or word in VERBS for word in said)


def _refers(said: list[str]) -> bool:
    return any(word in REFERENCES or _CHOICE.fullmatch(word) for word in said)
