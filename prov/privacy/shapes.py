"""What a value looks like: made up to be secret, or a reference, a path or an identifier that a reader needs.

The tests of randomness do without `re`, since they run on the words of ordinary prompts.
"""

from __future__ import annotations

from prov.privacy.scan import ALNUM, DIGITS, has_any, matches, only

PASSWORD_SIGNS = "!@#$%^&*+?~"
SHORTEST_PASSWORD = 7  # that its shape alone gives away, as `hunter2`
_LONGEST_PASSWORD = 128
_SAMPLE = 200  # characters that are enough to tell whether a value is random

# Shares of a value's letters and digits that part identifiers from random text. `benchmarks/redaction.py` shows what a
# change to one costs.
_MOSTLY = 0.55  # at least this much of an identifier can be pronounced
_MOST_SWITCHES = 0.34  # its words have three letters or more
_MOST_RARE_LETTERS = 0.3
_MOST_ODDITIES = 0.4

_HEX = DIGITS + "abcdefABCDEF"
_VOWELS = "aeiouy"
_RARE_LETTERS = "bfghjkqvwxyz"  # a sixth of English, and nearly half of the alphabet
# Each letter, then those that commonly follow it in the words of identifiers.
_FOLLOWERS = (
    "abcdgiklmnprstuvy baeilorsu cacehiklorstuy dadeilosu eacdefgilmnopqrstvwxy faefiloru gaeghilnorsu haeiort "
    "iabcdefglmnoprstvxz je keis ladeilopstuy mabeimopsu nacdefgiknorstuv oabcdfgiklmnoprstuvw paehiloprstuy qu "
    "racdegiklmnoprstuvy sacehiklopstuwy tacehiloprstuy uabcdegilmnprst vaei waeinor xeipt yemnpsw zaei"
)
_USUAL_PAIRS = {row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:]}
# Terms of the trade that hold digits. Longer ones come before those that they contain.
_TERMS = (
    "sha1 sha224 sha256 sha384 sha512 sha3 md5 base32 base58 base64 argon2 pbkdf2 blake2 oauth1 oauth2 auth0 aes128 "
    "aes256 chacha20 poly1305 hs256 hs512 rs256 rs512 es256 ed25519 x25519 secp256 x509 pkcs12 pkcs8 rsa2048 rsa4096 "
    "fido2 saml2 wpa2 wpa3 utf8 utf16 int8 int16 int32 int64 float32 float64 amd64 arm64 win32 ipv4 ipv6 http2 i18n "
    "k8s ec2 e2e 2fa log4j neo4j sqlite3 python2 python3 psycopg2 boto3 iso8601 1password "
    "windows10 windows11 office365 route53 html5 web3"
)

_VARIABLE = (
    r"\$\{(?:\{|[\w.]+(?:[}\[(]|:?[-?=+]|[:#%/][\w.*#%/:-]*(?:\}|$)|$))|\$\([\w./-]+(?:[ )]|$)"
    r"|\$(?:[A-Z_][A-Z_0-9]*|[a-z_]+|\d|env:\w+)(?:[;,.)]*|[;|&]+[\w./-]+)$|%\w+%$"
)
_TEMPLATE = r"%\(\w+\)|\{\{-?(?:[ $.]|[\w.]*(?:[ }|(\[]|$)|.*\}\})|%[sv]$|#?\{[\w.]*\}?$"
_PLACEHOLDER = (
    r"<[\w -]+>?$|\[[A-Za-z -]+\]?$|[!-/:-@\[-^`{-~\s\u2000-\u2bff]+$|.*(?:\.\.\.|\u2026)$"
    r"|(?i:x+$|(?:your|insert)[_ -]|\[?redacted|(?:password|passwd|pass|pwd|secret|token)$)"
)
_KEYWORD = (
    r"(?i)(?:none|null|nil|undefined|true|false|yes|no|ok|str|string|text|bytes|int|bool|boolean|any|required|optional"
    r"|empty|await|new|varchar|base64|sha256|sha512)$"
)
_CODE = r"[&*!]?[A-Za-z_][\w.]*(?:[(\[<{][\w.,:=&*()\[\]<>{}-]*|(?:\.|::|->|\?\.)[A-Za-z_]\w*!?)$"
_LOOKUP = r"""[$@\w.:?!>-]+(?>[(\[](?:["'][\w./-]+["']?|[\w.,]*[)\]]|[\w.]*$)[)\]]*[\w.!?]*)+$"""
_PATH = r"(?:~|\.{0,2})/[\w.-]+(?:/[\w.-]*)*$|\w+://"
_FOLDERS = r"(?:~|\.{1,2}|/[\w.-]+|\$\w+)(?:/[\w.-]*)+$|\w+://"
_FILE = r"[\w./-]+\.[a-z]{1,4}(?::[\d-]+)*$"


def stands_in(value: str) -> bool:
    """Whether this is a variable, a placeholder or a marker rather than the secret itself."""
    if "\0" in value:
        return True
    if value[0] in "<[%" and has_both_cases(value) and is_random(value):
        return False  # a generated password that starts so by chance
    return any(matches(shape, value) for shape in (_VARIABLE, _TEMPLATE, _PLACEHOLDER))


def is_keyword(value: str) -> bool:
    return matches(_KEYWORD, value)


def is_time(value: str) -> bool:
    return matches(r"\d{4}-\d\d-\d\dT[\d:.+-]+Z?$", value)


def is_code(value: str) -> bool:
    return matches(_CODE, value)


def is_path(value: str) -> bool:
    return matches(_PATH, value)


def is_file(value: str) -> bool:
    return matches(_FILE, value)


def is_base64(value: str) -> bool:
    return len(value) >= 20 and only(value.rstrip("="), ALNUM + "+/") and not value.islower()


def has_both_cases(value: str) -> bool:
    return value != value.lower() and value != value.upper()


def has_letter_and_digit(value: str) -> bool:
    return has_any(value, DIGITS) and any(map(str.isalpha, value))


def is_opaque(value: str) -> bool:
    """Whether it is like a key or a token: long and random, and neither a commit id, a UUID nor a path."""
    if len(value) < 16:
        return False
    escaped = "%" in value and only(value, ALNUM + "_+/%.-")
    if not (only(value, ALNUM + "_.~=+-") or is_base64(value) or escaped):
        return False
    return (has_any(value, DIGITS) or has_both_cases(value)) and is_random(value) and not holds_id(value)


def is_generated(value: str) -> bool:
    """Whether it is like a password manager's work, with signs that may happen to look like code."""
    if not 10 <= len(value) <= _LONGEST_PASSWORD or not value.isascii() or " " in value:
        return False
    if only(value, ALNUM + "_.=-") or not has_both_cases(value) or _has_usual_spelling(value):
        return False
    return not any(matches(shape, value) for shape in (_LOOKUP, _FOLDERS, _FILE)) and not stands_in(value)


def _has_usual_spelling(value: str) -> bool:
    """Whether many of its letters follow each other as they do in words."""
    pairs = [value[at : at + 2] for at in range(len(value) - 1)]
    within_words = [pair for pair in pairs if pair[0].isupper() or pair[1].islower()]
    usual = sum(pair.lower() in _USUAL_PAIRS for pair in within_words)
    return usual >= len(set(value)) / 3


def is_odd(value: str) -> bool:
    """Whether it is no word or term, for a digit or a sign in it: `hunter2` or `open&sesame`, but not `sha256`."""
    rest = value.lower()
    if has_any(rest, DIGITS):
        for term in _TERMS.split():
            rest = rest.replace(term, "")
    return has_letter_and_digit(rest) or has_any(rest.rstrip("?").lstrip(PASSWORD_SIGNS), PASSWORD_SIGNS)


def is_word_and_number(value: str) -> bool:
    """Like `hunter2`, and unlike `step-2`, `sha256` or a commit's id."""
    value = value.rstrip("!?.")
    word = value.rstrip(DIGITS)
    return len(value) >= 6 and len(word) >= 4 and word.isalpha() and not only(word, _HEX) and is_odd(value)


def is_made_up(value: str) -> bool:
    """Whether it is like a password with nothing else to go by: `Summer2024`, `p@ssw0rd` or `kQ7vXm2Lp9`."""
    if not _may_be_password(value):
        return False
    if has_any(value, PASSWORD_SIGNS):
        return not _has_ordinary_sign(value) and is_odd(value)
    if has_any(value, "_-"):
        return has_both_cases(value) and is_odd(value) and is_random(value)
    if has_any(value, DIGITS):
        return _is_made_up_with_digits(value)
    letters_in_words = sum(len(piece) for piece in _pieces(value) if _is_word(piece))
    return len(value) >= 10 and letters_in_words < len(value) / 3


def _may_be_password(value: str) -> bool:
    """By its length and characters. A plain word, a hexadecimal number and an id are none."""
    if not SHORTEST_PASSWORD <= len(value) <= _LONGEST_PASSWORD or not only(value, ALNUM + PASSWORD_SIGNS + "_-"):
        return False
    if not (has_letter_and_digit(value) or is_random(value)):
        return False
    return not only(value, _HEX + "-#x") and not holds_id(value)


def _has_ordinary_sign(value: str) -> bool:
    """As in `$user1`, `really?`, `issue#12` or `root@db1`."""
    is_variable = value[0] in "$@" and value[1:].isidentifier() and not has_both_cases(value)
    is_word = not has_any(value, DIGITS) and not has_both_cases(value)
    return is_variable or is_word or _is_numbered(value) or _is_user_at_host(value)


def _is_made_up_with_digits(value: str) -> bool:
    """For a value of letters and digits alone."""
    pieces = _pieces(value)
    is_timestamp = only(value, DIGITS + "TZ")
    if is_timestamp or _is_camel_case(pieces) or not is_odd(value):
        return False
    ends_in_number = pieces[-1].isdigit() and len(pieces[-1]) > 1
    if ends_in_number and len(pieces[0]) > 3 and not value.isupper():  # Summer2024
        return True
    digits_for_letters = len(pieces) > 3 and sum(map(str.isdigit, pieces)) > 1  # l3tm31n
    return digits_for_letters or is_random(value)


def is_unmistakable(value: str) -> bool:
    """Made up, and with what password policies ask for: a digit, both cases, and a sign or else randomness."""
    if not (has_any(value, DIGITS) and has_both_cases(value) and is_made_up(value)):
        return False
    return has_any(value, PASSWORD_SIGNS) or (value.isalnum() and len(value) >= 10 and is_random(value))


def _is_camel_case(pieces: list[str]) -> bool:
    """As in `verifyOtpV2`."""
    words = [piece for piece in pieces if not piece.isupper() and _is_speakable(piece.lower())]
    if len(words) < 2 or words[0] != pieces[0] or not words[0].islower():
        return False
    digits = "".join(filter(str.isdigit, pieces))
    is_mostly_words = sum(map(len, words)) > _MOSTLY * sum(map(len, pieces))
    return len(digits) <= 1 and is_mostly_words and sum(map(_unusual_pairs, words)) < 3


def _is_user_at_host(value: str) -> bool:
    user, _, host = value.partition("@")
    return value.islower() and len(user) > 2 and host[:1].isalpha() and not has_any(user + host, PASSWORD_SIGNS)


def _is_numbered(value: str) -> bool:
    """As in `issue#12`, `node@20` or `HEAD~2`."""
    name = value.rstrip(DIGITS + "?")
    number = value[len(name) :]
    return name.endswith(("#", "@", "~", "^", "+")) and (name.islower() or name.isupper()) and len(number) < 4


def holds_id(value: str) -> bool:
    """Whether a UUID or a git object's id is in it."""
    parts = "".join(character if character.isalnum() else " " for character in value).split()
    sizes = [len(part) if only(part, _HEX) else 0 for part in parts]
    return 40 in sizes or 64 in sizes or any(sizes[at : at + 5] == [8, 4, 4, 4, 12] for at in range(len(sizes)))


def is_random(value: str) -> bool:
    """Whether it fails to read as words, as an identifier does: by its sounds, its letters or its changes of case."""
    value = value[:_SAMPLE]
    pieces = _pieces(value)
    size = sum(map(len, pieces))
    runs = "".join(character if character in ALNUM else " " for character in value).split()
    switches = len(pieces) - len(runs)  # of case, or between letters and digits
    if size < 8 or switches < 2:
        return False
    if switches > _MOST_SWITCHES * size or _inner_numbers(runs) >= 3 or _sounds_random(value, pieces):
        return True
    # By chance it may pass each of those tests, but hardly their sum.
    return size >= 16 and switches + _oddities(value, pieces) > _MOST_ODDITIES * size


def _inner_numbers(runs: list[str]) -> int:
    """How many numbers stand between letters. An identifier has its numbers at the end."""
    return sum(piece.isdigit() for run in runs for piece in _pieces(run)[1:-1])


def _sounds_random(value: str, pieces: list[str]) -> bool:
    size = sum(map(len, pieces))
    spoken = sum(len(piece) for piece in pieces if _is_speakable(piece.lower()))
    if spoken < _MOSTLY * size:
        return True
    rare = sum(map(value.lower().count, _RARE_LETTERS))
    return rare > _MOST_RARE_LETTERS * size and spoken < 0.9 * size


def _oddities(value: str, pieces: list[str]) -> float:
    """Each unusual pair of letters counts one, and each further letter in a run of capitals counts a little."""
    unusual = sum(_unusual_pairs(piece) for piece in pieces if piece.isalpha())
    capitals = 0 if value.isupper() else sum(len(piece) - 1 for piece in pieces if piece.isupper())
    return unusual + 0.3 * capitals


def _pieces(value: str) -> list[str]:
    """An identifier's words and numbers: `parseHTTPHeader2` gives parse, HTTP, Header and 2."""
    spaced = []
    previous = " "
    for at, character in enumerate(value):
        starts_word = character.isupper() and (previous.islower() or value[at + 1 : at + 2].islower())
        if starts_word or character.isdigit() != previous.isdigit():
            spaced.append(" ")
        spaced.append(character if character in ALNUM else " ")
        previous = character
    return "".join(spaced).split()


def _is_word(piece: str) -> bool:
    return len(piece) > 2 and not _unusual_pairs(piece)


def _unusual_pairs(word: str) -> int:
    word = word.lower()
    return sum(word[at : at + 2] not in _USUAL_PAIRS for at in range(len(word) - 1))


def _is_speakable(word: str) -> bool:
    sounds = "".join("v" if letter in _VOWELS else "c" for letter in word)
    if len(word) < 3 or "v" not in sounds or "ccccc" in sounds:
        return False
    return all(map(_can_follow, word, word[1:]))


def _can_follow(first: str, second: str) -> bool:
    if first == "q":
        return second in "ul"
    if first in "jvz":
        return second in _VOWELS + "z"
    return second != "x" or first in _VOWELS + "nr"
