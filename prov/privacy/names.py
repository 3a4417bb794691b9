"""The words that tell of a secret beside them, and how strongly."""

from __future__ import annotations

from prov.privacy.scan import ALNUM, occurrences

PASSWORD = "password"  # any literal that is given to it is one
LOGIN = "login"  # a password may be near, or none: "credentials", "log in", `pass`
ACCOUNT = "account"  # common, so only what is unmistakably a password counts near it: "admin", "sudo"
CREDENTIAL = "credential"  # a key or a token
HINT = "hint"  # mostly means something else: `key`, `salt`

# These count at the end of a longer word too, as in PGPASSWORD.
_WORDS = {
    PASSWORD: (
        "password, pasword, passowrd, passwrd, passwd, passphrase, "
        "pass phrase, passcode, storepass, keypass, requirepass, rootpw, bindpw, "
        "masterauth, passwort, kennwort, wachtwoord, mot de passe, contraseña, contrasena, palavra-passe, hasło, "
        "lösenord, passord, adgangskode, salasana, jelszó, şifre, пароль, пароля, паролем, κωδικός, mật khẩu, "
        "kata sandi, 密码, 密碼, 口令, パスワード, 暗証番号, 비밀번호, 암호, "
        "पासवर्ड, รหัสผ่าน, סיסמה, كلمة المرور, كلمة السر"
    ),
    LOGIN: "zugangsdaten, wifi, логин, 账号, ログイン",
    CREDENTIAL: "secret, token, bearer, apikey, schlüssel, токен, ключ, 密钥, 令牌, トークン, apiキー, clé, 토큰",
}
# These count only as a word, or as one of an identifier's words.
_SHORT_WORDS = {
    PASSWORD: "pwd, senha, haslo, heslo, sifre",
    LOGIN: (
        "pass, pw, psw, pswd, psk, mdp, parola, clave, auth, cred, credential, credenciales, identifiant, login, "
        "log in, logged in, logging in, log on, logon, sign in, signin, username, authenticate, ssid"
    ),
    ACCOUNT: "user, admin, root, account, sudo, ssh, connect, unlock, encrypted, decrypt, vpn, benutzer, usuario",
    HINT: (
        "key, api, authorization, sig, signature, hmac, jwt, cookie, sid, salt, pepper, seed, totp, otp, 2fa, mfa, "
        "recovery code, backup code"
    ),
}
# What makes a `key` a credential, and what keeps `..._KEY` from being one.
_SECRET_KEYS = (
    *("api", "access", "secret", "private", "auth", "app", "application", "client", "signing", "encryption"),
    *("master", "account", "license", "licence", "service", "admin", "subscription", "shared", "product"),
)
_OTHER_KEYS = ("sort", "cache", "primary", "foreign", "partition", "public", "storage", "context", "config", "project")
_USER_FLAGS = (" -u ", " /u:", " u: ", " /p ")
_SHORT_FOR_PASSWORD = ("pass", "pw", "psw", "pswd", "psk", "mdp")

_STRENGTHS = {
    word: strength for table in (_WORDS, _SHORT_WORDS) for strength in table for word in table[strength].split(", ")
}
_SHORT = {word for words in _SHORT_WORDS.values() for word in words.split(", ")}
_LETTERS = bytes(byte if chr(byte) in ALNUM else ord(" ") for byte in range(256))
_PLAIN_LIMIT = 50_000
_plain: set[str] = set()  # words in which there is no stem


def _by_stem() -> dict[str, list[str]]:
    """The ASCII telling words, each under its longest run of letters: "log in" is under "log"."""
    index: dict[str, list[str]] = {}
    for word in filter(str.isascii, _STRENGTHS):
        stem = max(word.encode().translate(_LETTERS).decode().split(), key=len)
        index.setdefault(stem, []).append(word)
    return index


_BY_STEM = _by_stem()


class Name:
    """A telling word in a text."""

    def __init__(self, start: int, end: int, strength: str) -> None:
        self.start = start
        self.end = end
        self.strength = strength


def find(text: str, lower: str) -> list[Name]:
    """The telling words, in order."""
    found = []
    for word in _present(lower):
        for start in occurrences(lower, word):
            end = start + len(word)
            if word.isascii() and _goes_on(text, end):  # words in other scripts take endings
                continue
            strength = _strength(text, start, word)
            if strength:
                found.append(Name(start, end, strength))
    for flag in _USER_FLAGS:
        if flag in lower:
            found += [Name(start, start + len(flag), ACCOUNT) for start in occurrences(lower, flag)]
    return sorted(found, key=lambda name: (name.start, -name.end))


def _goes_on(text: str, end: int) -> bool:
    """Whether small letters follow, other than a plural's `s`."""
    following = text[end : end + 2].removeprefix("s")[:1]
    return following.islower() and following.isascii()


def _present(lower: str) -> list[str]:
    """The telling words that a text may hold. Most lines of source consist of words that were found plain before."""
    if not lower.isascii():
        return [word for word in _STRENGTHS if word in lower]
    unknown = set(lower.encode().translate(_LETTERS).decode().split()) - _plain
    if not unknown:
        return []
    return [word for stem in _stems_in(unknown) for word in _BY_STEM[stem]]


def _stems_in(words: set[str]) -> list[str]:
    """The words that hold none are remembered as plain."""
    joined = " ".join(words)
    stems = [stem for stem in _BY_STEM if stem in joined]
    if len(_plain) < _PLAIN_LIMIT:
        _plain.update(word for word in words if not any(stem in word for stem in stems))
    return stems


def _strength(text: str, start: int, word: str) -> str:
    """Empty if the word is only a part of another, as in `monkey` or `AUTHOR`."""
    end = start + len(word)
    written = text[start:end]
    before = text[max(start - 40, 0) : start]
    if word == "key" and before.lower().rstrip("_- ").endswith(_SECRET_KEYS):
        return CREDENTIAL
    if word not in _SHORT:
        return _STRENGTHS[word]
    if written.isupper() and text[end : end + 2].removeprefix("S")[:1].isalpha():
        return ""
    if _follows_letter(before) and not _is_joined(before, written):
        return _strength_within_word(text, start, written)
    return _strength_of_short_word(word, before, written, after=text[end : end + 4])


def _follows_letter(before: str) -> bool:
    """The letter of an escape such as `\\n` does not count."""
    last = before[-1:]
    return last.isalpha() and last.isascii() and before[-2:-1] != "\\"


def _is_joined(before: str, written: str) -> bool:
    """Whether a word is a later one of an identifier's, as in `db_pass` or `dbPass`."""
    last = before[-1:]
    return last == "_" or (last.islower() and last.isascii() and written[0].isupper())


def _strength_of_short_word(word: str, before: str, written: str, after: str) -> str:
    qualifier = before.lower().rstrip("_- ")
    joined = _is_joined(before, written)
    if word in _SHORT_FOR_PASSWORD and (joined or _is_field(before, after)):
        return PASSWORD
    if word == "pass" and not after.startswith((":", " =", " is ")) and "user" not in qualifier:
        return HINT  # tests pass
    if written == "KEY" and joined and not qualifier.endswith(_OTHER_KEYS):
        return CREDENTIAL
    return _STRENGTHS[word]


def _is_field(before: str, after: str) -> bool:
    """Whether a short word stands as a field's name or a flag, unlike a test's `PASS:`."""
    if after.startswith(("=", '":', "':", ": '", ': "')) or before.rpartition(" ")[2] in ("-", "--"):
        return True
    if before.endswith("<") and after.startswith(">"):
        return True
    return after.startswith(":") and ("user" in before.lower() or "login" in before.lower())


def _strength_within_word(text: str, start: int, written: str) -> str:
    """Capitals do not show where their words start: `SSHKEY`, `DBPASS=`."""
    if written == "KEY":
        return HINT
    is_set = text.startswith("=", start + len(written))
    return LOGIN if written.lower() in ("pass", "pw", "pwd") and is_set else ""
