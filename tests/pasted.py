"""Ways in which people paste secrets, written by a model. The secrets are generated, so no scanner sees a leak.

In each shape, a name in angle quotes stands for a secret of that sort. `benchmarks/redaction.py` counts the misses.
"""

# ruff: noqa: RUF001

import re
import string

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
WORDS = "amber basket canyon dolphin ember falcon garden harbor island jungle kitten lemon marble nectar orbit pepper"


def _drawn(rng, alphabet, size):
    return "".join(rng.choices(alphabet, k=size))


def _password(rng):
    """One of the sorts that people choose, or that a password manager does."""
    word = rng.choice(WORDS.split())
    number = str(rng.randint(10, 2030))
    sign = rng.choice("!@#$*")
    choices = [
        word.title() + number + sign,
        word + number,
        word.title() + sign + number + _drawn(rng, string.ascii_lowercase, 2),
        word.title().replace("a", "4").replace("e", "3").replace("o", "0") + sign + number,
        _drawn(rng, ALNUM, 16),
        _drawn(rng, ALNUM, 7) + sign + _drawn(rng, ALNUM, 8),
    ]
    return rng.choice(choices)


def _card(rng):
    digits = "4" + _drawn(rng, string.digits, 14)
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(digits))
    return rng.choice(["", " ", "-"]).join(re.findall("....", digits + str(-total % 10)))


SORTS = {
    "password": _password,
    "card": _card,
    "word": lambda rng: "".join(rng.sample(WORDS.split(), 2)),
    "phrase": lambda rng: "-".join(rng.sample(WORDS.split(), 4)),
    "words": lambda rng: " ".join(rng.sample(WORDS.split(), 12)),
    "key": lambda rng: _drawn(rng, ALNUM, rng.choice([24, 32, 40])),
    "hex": lambda rng: _drawn(rng, HEX, 32),
    "hex64": lambda rng: _drawn(rng, HEX, 64),
    "base32": lambda rng: _drawn(rng, string.ascii_uppercase + "234567", 32),
    "base64": lambda rng: _drawn(rng, ALNUM + "+/", 43) + "=",
    "digits": lambda rng: _drawn(rng, string.digits, 6),
    "uuid": lambda rng: "-".join(_drawn(rng, HEX, size) for size in (8, 4, 4, 4, 12)),
}


def paste(shape, rng):
    """A text of this shape, and the secret in it."""
    before, sort, after = re.split("[«»]", shape)
    secret = SORTS[sort](rng)
    return before + secret + after, secret


def leaks(secret, text):
    """Whether eight characters in a row, or all of a shorter secret, are left."""
    return any(secret[at : at + 8] in text for at in range(max(len(secret) - 7, 1)))


# The rules were written with these in view.
DEVELOPMENT = {
    "cookies": (
        "curl https://app.example.test -b 'theme=dark; user_session=«key»'",
        "curl --cookie 'PHPSESSID=«hex»' localhost",
        "Set-Cookie: sid=«key»; Path=/; HttpOnly",
        '{"Cookie": "remember=«key»"}',
        "JSESSIONID=«hex»",
        "my session cookie is «key»",
        ".example.test\tTRUE\t/\tTRUE\t1900000000\tlogged\t«key»",
    ),
    "signed addresses": (
        "https://files.example.test/r.pdf?X-Amz-Expires=300&X-Amz-Signature=«hex64»",
        "https://a.blob.example.test/c?sv=2022-11-02&sp=r&sig=«base64»",
        "https://cdn.example.test/v.mp4?Expires=1900000000&Signature=«key»&Key-Pair-Id=K1",
        "https://app.example.test/callback?code=«key»&state=1",
        "https://app.example.test/password/reset/«key»",
        "https://maps.example.test/api?key=«uuid»",
    ),
    "prose": (
        "credentials are admin:«password»",
        "password for postgres: «password»",
        "use admin / «password» to log in",
        "The password is «word».",
        "the passphrase is «phrase»",
        "the password that we set yesterday is «password», try it",
        "«password» is the password",
        "log in as bob with «password»",
        "user: bob pw: «password»",
        "Password:\n«password»",
        "Password:\n\n```\n«word»\n```",
        "my PIN is «digits»",
        "| user | password |\n| --- | --- |\n| admin | «password» |",
    ),
    "other languages": (
        "Passwort: «password»",
        "Das Kennwort für die Datenbank lautet «password».",
        "le mot de passe est «password»",
        "la contraseña es «password»",
        "a senha é «password»",
        "пароль: «password»",
        "数据库密码是«password»，请连接",
        "パスワードは「«password»」です",
        "비밀번호는 «password»입니다",
        "ŞİFRE: «password»",
    ),
    "flags": (
        "sqlcmd -U sa -P «password» -Q 'select 1'",
        "sqlplus shop/«password»@orders",
        "htpasswd -b users admin «password»",
        "openssl pkcs12 -in a.p12 -passin pass:«password»",
        "echo «password» | sudo -S ls",
        "echo '«word»' | docker login -u me --password-stdin",
        "keytool -list -storepass «word» -keystore a.jks",
        "ldapsearch -x -D cn=admin \\\n  -w «word» -b dc=example",
        "unzip -P «word» a.zip",
        "7z x -p«word» a.7z",
        "smbclient //files/share -U bob%«word»",
        "ssh-keygen -t ed25519 -N '«word»' -f id",
        "rabbitmqctl add_user bob «word»",
        "ConvertTo-SecureString '«word»' -AsPlainText -Force",
        "echo 'root:«word»' | chpasswd",
        "http -a bob:«word» localhost:8000",
    ),
    "configuration": (
        "DB_PW=«password»",
        "REDIS_AUTH=«password»",
        '<add key="DbPassword" value="«password»" />',
        "<key>Password</key>\n<string>«word»</string>",
        '{"name": "DB_PASSWORD", "value": "«word»"}',
        "requests.get(url, auth=('admin', '«password»'))",
        "smtp.login('me', '«word»')",
        "db:5432:shop:app:«password»",
        "requirepass «password»",
        "password: |\n  «word»",
        'psk="«word»"',
        '"auth": "«base64»"',
        "PRIVATE_KEY=0x«hex64»",
    ),
    "seeds": (
        "TOTP_SEED=«base32»",
        "otpauth://totp/Shop:bob?secret=«base32»&issuer=Shop",
        'MNEMONIC="«words»"',
        "my seed phrase is: «words». Is it valid?",
    ),
    "cards": ("card «card» exp 12/31", "It declines «card», why?", '{"number": "«card»"}'),
}

HELD_OUT = {}
