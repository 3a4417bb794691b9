"""The words that tell of a secret beside them, and how strongly."""

from __future__ import annotations

from prov.privacy.scan import occurrences

PASSWORD = "password"  # any literal that is given to it is one
LOGIN = "login"  # a password may be near, or none: "credentials", "log in", `pass`
CREDENTIAL = "credential"  # a key or a token
HINT = "hint"  # mostly means something else: `key`, `salt`

# These count at the end of a longer word too, as in PGPASSWORD.
_WORDS = {
    PASSWORD: (
        "password, passwd, passphrase, pass phrase, passcode, storepass, keypass, requirepass, rootpw, bindpw, "
        "masterauth, passwort, kennwort, wachtwoord, mot de passe, contraseña, contrasena, palavra-passe, hasło, "
        "lösenord, passord, adgangskode, salasana, jelszó, şifre, пароль, пароля, паролем, κωδικός, mật khẩu, "
        "kata sandi, 密码, 密碼, 口令, パスワード, 暗証番号, 비밀번호, 암호, "
        "पासवर्ड, รหัสผ่าน, סיסמה, كلمة المرور, كلمة السر"
    ),
    LOGIN: "zugangsdaten, логин, 账号, ログイン",
    CREDENTIAL: "secret, token, bearer, apikey, schlüssel, токен, ключ, 密钥, 令牌, トークン, 토큰",
}
# These count only as a word, or as one of an identifier's words.
_SHORT_WORDS = {
    PASSWORD: "pwd, senha, haslo, heslo, sifre",
    LOGIN: (
        "pass, pw, psw, pswd, psk, mdp, parola, clave, auth, cred, credential, credenciales, identifiant, login, "
        "log in, logged in, logging in, log into, log on, logon, sign in, signin, username, authenticate"
    ),
    HINT: "key, authorization, sig, signature, cookie, salt, pepper, seed, totp, otp, hmac",
}
# What makes a `key` a credential, and what keeps `..._KEY` from being one.
_SECRET_KEYS = (
    *("api", "access", "secret", "private", "auth", "app", "application", "client", "signing", "encryption"),
    *("master", "account", "license", "licence", "service", "admin", "subscription", "shared", "product"),
)
_OTHER_KEYS = ("sort", "cache", "primary", "foreign", "partition", "public", "storage", "context", "config", "project")
_SHORT_FOR_PASSWORD = ("pass", "pw", "psw", "pswd", "psk", "mdp")

_STRENGTHS = {
    word: strength for table in (_WORDS, _SHORT_WORDS) for strength in table for word in table[strength].split(", ")
}
_SHORT = {word for words in _SHORT_WORDS.values() for word in words.split(", ")}
_ASCII = [word for word in _STRENGTHS if word.isascii()]


class Name:
    """A telling word in a text."""

    def __init__(self, start: int, end: int, strength: str) -> None:
        self.start = start
        self.end = end
        self.strength = strength


def find(text: str, lower: str) -> list[Name]:
    """The telling words, in order."""
    found = []
    for word in [word for word in (_ASCII if text.isascii() else _STRENGTHS) if word in lower]:
        for start in occurrences(lower, word):
            end = start + len(word)
            following = text[end : end + 2].removeprefix("s")[:1]
            goes_on = following.islower() and following.isascii()
            if not goes_on and (strength := _strength(text, start, word)):
                found.append(Name(start, end, strength))
    return sorted(found, key=lambda name: (name.start, -name.end))


def _strength(text: str, start: int, word: str) -> str:
    """Empty if the word is only a part of another, as in `monkey` or `AUTHOR`."""
    end = start + len(word)
    written = text[start:end]
    before = text[max(start - 40, 0) : start]
    qualifier = before.lower().rstrip("_- ")
    if word == "key" and qualifier.endswith(_SECRET_KEYS):
        return CREDENTIAL
    if word not in _SHORT:
        return _STRENGTHS[word]
    if written.isupper() and text[end : end + 2].removeprefix("S")[:1].isalpha():
        return ""
    last = before[-1:]
    joined = last == "_" or (last.islower() and last.isascii() and written[0].isupper())
    if last.isalpha() and last.isascii() and not joined and before[-2:-1] != "\\":
        return _strength_within_word(text, start, written)
    if word in _SHORT_FOR_PASSWORD and (joined or text.startswith(("=", '":'), end)):
        return PASSWORD  # `DB_PASS`, but not a test's `PASS:`
    if word == "pass" and not text.startswith((":", " =", " is "), end) and "user" not in qualifier:
        return ""  # tests pass
    if written == "KEY" and joined and not qualifier.endswith(_OTHER_KEYS):
        return CREDENTIAL
    return _STRENGTHS[word]


def _strength_within_word(text: str, start: int, written: str) -> str:
    """Capitals do not show where their words start: `SSHKEY`, `DBPASS=`."""
    if written == "KEY":
        return HINT
    is_set = text.startswith("=", start + len(written))
    return LOGIN if written.lower() in ("pass", "pw", "pwd") and is_set else ""
