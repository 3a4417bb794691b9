"""Fixed places for a secret: in an address, a header, a program's arguments or a file's format.

Whatever stands there is one, unless it is a variable or a placeholder.
"""

from __future__ import annotations

from prov.privacy.scan import ALNUM, masked, pattern, stencil

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from prov.privacy.scan import Span


class SecretPlace:
    """The last group of the pattern `source` is the secret.

    It is tried on a text that holds one of the `cues` and all that it `needs`. Cues are in lower case, and so is the
    first need. With `opaque`, other things stand there too, and only a random value counts.
    """

    def __init__(self, kind: str, cues: str, needs: tuple[str, ...], source: str, opaque: bool = False) -> None:
        self.kind = kind
        self.cues = cues.split("|")
        self.needs = needs
        self.source = source
        self.opaque = opaque


# People paste passwords unescaped. So a quote ends one only where it could close a string, and a shell's operator only
# before a space or a plain word.
_UNQUOTED = r"""(?:[^\s'"`]|['"`](?![\s,.:;)\]}>+]|\Z))"""
_OPERATOR = r"""[;|&]{1,2}+(?:[a-z]{2,6})?(?![^\s'"`])"""
_QUOTED = r"""(?:'([^'\n]{1,200})'|"([^"\n]{1,200})")"""
_ARGUMENT = rf"(?:{_QUOTED}|((?:(?!{_OPERATOR}){_UNQUOTED})++))"
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?"
_USER = r"""['"]?[^\s:'"]{1,100}+"""
_AFTER_USER = rf"((?:`|{_UNQUOTED})++)"
_FIRST_STRING = r"""\s{0,40}+['"][^'"\n]{0,100}+['"],\s{0,40}+"""
_COOKIES = r"""[\w.-]{1,60}=([^\s'"]++(?:(?<=;) [\w.-]{1,60}=[^\s'"]++)*+)"""
_PARAMETER = r"([\w%+/.~-]{16,}+={0,2})"
_PEM = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"


def _flag(programs: str, flag: str, before_value: str = " ?") -> SecretPlace:
    """The argument of a flag that takes a password in these programs."""
    source = rf"(?i:{programs}){_SAME_COMMAND} {flag}{before_value}(?!\s|--?[A-Za-z-]+(?!\S)){_ARGUMENT}"
    return SecretPlace("password", programs, (" -", f" {flag}"), source)


def _password(cues: str, needs: tuple[str, ...], source: str) -> SecretPlace:
    return SecretPlace("password", cues, needs, source)


_KEYS = (
    SecretPlace(
        "private-key",
        "private key",
        ("-----",),
        rf"({_PEM}(?:(?:[^-]++|-(?!----))*+-----END [A-Z0-9 ]{{1,50}}-----"
        r"|(?:(?:\s|\\[nr]|[\w-]{4,12}: \S++)*+[A-Za-z0-9+/=]{16,}+)++))",
    ),
    SecretPlace("private-key", "private-lines:", (), r"Private-Lines: \d+\s++((?:[A-Za-z0-9+/=]{4,}+\s++)+)"),
    SecretPlace("private-key", "ls0tls1crudjti", (), r"(LS0tLS1CRUdJTi[A-Za-z0-9+/=]{100,})"),
)
_ADDRESSES = (
    _password(
        "://",
        ("@",),  # people leave `@` and `/` in passwords unescaped, so the host is what looks like one
        r"://[^\s/:]{0,200}+:(?:([^\s/\"`]{1,400})@(?=[\w-]{1,63}(?:[.:]\w|[^\s@]{0,200}+(?!@)))"
        rf"|(?!\d{{2,5}}[/?#'\"`])({_UNQUOTED}{{1,200}})@)",
    ),
    _password("@tcp(", (), rf"\w:(?!['\"`])({_UNQUOTED}{{1,200}})@tcp\("),
    SecretPlace("token", "://", ("@",), r"://([A-Za-z0-9]{20,200}+)(?::[\w-]{0,20})?@"),
    SecretPlace(
        "signature",
        "sig=|signature=|hmac=",
        ("?",),
        rf"(?i)[?&;~][\w-]{{0,20}}(?:sig|signature|hmac)={_PARAMETER}",
    ),
    SecretPlace("signature", "&s=|?s=", ("://",), rf"[?&]s={_PARAMETER}", opaque=True),
    SecretPlace("token", "key=|auth=", ("://", "?"), rf"[?&](?:key|auth)={_PARAMETER}"),
    SecretPlace(
        "token", "/v1/|/v2/|/v3/", ("://",), r"/v[123]/([\w-]{28,}+)(?![\w./])", opaque=True
    ),  # a key as the path
    SecretPlace("token", "code=|ticket=", ("://", "?"), rf"[?&](?:code|oobCode|ticket)={_PARAMETER}", opaque=True),
    SecretPlace(
        "token",
        "hook|reset|invit|magic|verify|confirm|private-",
        ("://",),
        r"://\S{1,100}?(?:/private-|(?:hook|reset|invit|magic|verify|confirm)[\w./@-]{0,150}[/=])([\w-]{20,}+)",
        opaque=True,
    ),
)
_HEADERS = (
    SecretPlace(
        "token",
        "authorization",
        (),
        r"""(?i)authorization[\\"'\]]{0,3} ?[:=,] ?[\\"']{0,2}(?:bearer|basic|token) ([\w.~+/=-]{8,}+)""",
    ),
    SecretPlace(
        "cookie", """cookie:|cookie":|cookie':|cookie =""", ("cookie",), rf"""(?i)cookie['"]? ?[:=] ?['"]?{_COOKIES}"""
    ),
    SecretPlace("cookie", "curl", (" -", " -b ", "="), rf"""\s-b \$?['"]?{_COOKIES}"""),
    SecretPlace("cookie", "logged_in_", ("=",), rf"logged_in_\w{{1,40}}={_PARAMETER}"),
    SecretPlace("cookie", "--cookie", (" -", "="), rf"""\s--cookie[ =]\$?['"]?{_COOKIES}"""),
    SecretPlace(
        "cookie",
        "session=|sessionid=|sessid=|sess=|sid=|csrf=",
        ("=",),
        rf"(?i)(?:session|sessionid|sessid|sess|sid|csrf)=(?:s:)?{_PARAMETER}",
        opaque=True,
    ),
    # A row of a cookie jar.
    SecretPlace("cookie", "\ttrue\t|\tfalse\t", ("e\t",), r"\t(?:TRUE|FALSE)\t\d{1,12}\t\S{1,100}\t(\S{8,}+)"),
)
_COMMANDS = (
    _flag("mysql|mariadb", "-p", ""),
    _flag("7z|unrar", "-p", ""),
    _flag("sshpass", "-p"),
    _flag(" login|mongo", "-p", " "),
    _flag("sqlcmd|bcp|osql|isql|zip|mosquitto_|ipmitool", "-P"),
    _flag("redis-cli|valkey-cli", "-a", " "),
    _flag("ldapsearch|ldapadd|ldapmodify|ldapwhoami|ldapdelete|-generic-password", "-w", " "),
    _flag("ssh-keygen", "-N", " "),
    _flag("openssl enc|openssl aes", "-k", " "),
    _flag("snmpwalk|snmpget", "-c", " "),
    _password("curl", (" -", " -u"), rf"\s-u ?{_USER}:{_AFTER_USER}"),
    _password(
        "--user|--proxy-user|--auth ",
        ("--", ":"),
        rf"""\s--(?:(?:proxy-)?user|auth)[ =](?!['"]?[\d$]){_USER}:{_AFTER_USER}""",
    ),
    _password("http ", (" -", " -a ", ":"), rf"\bhttp {_SAME_COMMAND}-a {_USER}:{_AFTER_USER}"),
    _password("smbclient|rpcclient", ("%",), rf"""-U ?['"]?[^\s%]{{1,100}}+%{_AFTER_USER}"""),
    _password(
        "sqlplus|expdp|impdp|sqlldr|oracle:thin:",
        ("/",),
        r"""(?:sqlplus|expdp|impdp|sqlldr|thin:)(?: -\w++)*+ ?['"]?[\w=]{1,60}+/(\S{1,100}(?=@\S)|[^\s@]++)""",
    ),
    _password(
        "htpasswd -",
        (" -",),
        rf"htpasswd(?= (?:-\w++ )?-\w{{0,5}}b)(?: -\w++)++(?: [^\s|;&>]++){{1,2}} (?![|;&>]){_ARGUMENT}",
    ),
    _password(" pass:", (" -",), rf"-pass\w{{0,4}} pass:{_ARGUMENT}"),
    _password("rabbitmqctl", (), rf"rabbitmqctl (?:add_user|change_password|authenticate_user) \S++ {_ARGUMENT}"),
    _password("net use", ("/",), rf"(?i)net use\b{_SAME_COMMAND} /user:\S++ (?![/*]){_ARGUMENT}"),
    _password("net user ", (), rf"net user \S++ (?![/*]){_ARGUMENT}(?= /|\r?\n|\Z)"),
    _password("nmcli", ("password ",), rf"nmcli {_SAME_COMMAND} password {_ARGUMENT}"),
    _password("-asplaintext", (" -",), rf"(?i)ConvertTo-SecureString (?:-String )?{_QUOTED}"),
    _password("chpasswd", ("echo ",), rf"echo {_USER}:(\S{{1,200}}?)['\"]? ?\| ?(?:sudo )?chpasswd"),
    _password(
        "sudo -s|-stdin|kinit|--passphrase-fd",
        ("|",),
        rf"""(?:echo(?: -n)?|printf) (?:{_QUOTED}|(\S{{1,200}}?)) ?\| ?"""
        rf"(?:sudo -S|kinit|{_SAME_COMMAND}--(?:password-stdin|stdin|passphrase-fd))",
    ),
)
_FORMATS = (
    _password("identified ", (" by ",), rf"(?i)identified (?:with \w{{1,40}} )?by {_QUOTED}"),
    _password("password for ", ("set password",), rf"(?i)set password for \S{{1,100}} ?= ?(?:password\()?{_QUOTED}"),
    _password("machine ", ("login", "password"), r"\bmachine \S{1,200}\s++login \S{1,200}\s++password (\S++)"),
    _password(
        "auth=(|auth = (|auth(|credential(|credentials(|.login(|authenticate(",
        (",",),
        rf"(?i)(?:auth ?= ?|auth|credentials?|\.login|authenticate)\({_FIRST_STRING}{_QUOTED}\s{{0,40}}+\)",
    ),
    _password("getconnection(", (",",), rf"getConnection\([^,\n]{{1,200}}+,{_FIRST_STRING}{_QUOTED}"),
    _password(
        "$2a$|$2b$|$2y$|$apr1$|$6$|$y$|$argon2", ("$",), r"(\$(?:2[aby]|apr1|6|y|argon2\w{1,2})\$[\w./$=,+]{20,}+)"
    ),
    _password(
        "pin:|pin=|pin is|pin code|cvv|cvc",
        (),
        r"""(?i)(?<![a-z])(?:pin(?: code)?(?=\D{1,6}\d{4})|cv[vc]2?)(?: is)?['":= ]{1,4}(\d{3,8}+)(?![\w-]|\.\d)""",
    ),
)
_CODES = (
    _password(
        "2fa code|mfa code|otp code|one-time code|verification code|security code|access code",
        (" code",),
        r"(?i)(?:2fa|mfa|otp|one-time|verification|security|access) code(?: is)?:? "
        r"(\d{3,8}+(?:[ -]\d{3,8}+){0,3})(?!\w)",
    ),
)
PLACES = (*_KEYS, *_ADDRESSES, *_HEADERS, *_COMMANDS, *_FORMATS, *_CODES)
_TOKEN_CHARACTERS = stencil(ALNUM + "_%+-")


def _by_literal() -> dict[str, list[tuple[str, SecretPlace]]]:
    """Each cue and its place, under a literal that the place needs. Most lines are then dismissed in a few looks."""
    index: dict[str, list[tuple[str, SecretPlace]]] = {}
    for place in PLACES:
        for cue in place.cues:
            literal = place.needs[0] if place.needs else cue
            index.setdefault(literal, []).append((cue, place))
    return index


_BY_LITERAL = _by_literal()


def secrets(text: str, lower: str) -> list[Span]:
    found: list[Span] = []
    for place in _cued(lower):
        is_complete = all(each in lower or each in text for each in place.needs)
        if is_complete and (not place.opaque or _holds_opaque(text)):
            found += _secrets_at(place, text)
    return found


def _cued(lower: str) -> list[SecretPlace]:
    """The places of which the text holds a cue, in the table's order."""
    literals = [literal for literal in _BY_LITERAL if literal in lower]
    cued = {place for literal in literals for cue, place in _BY_LITERAL[literal] if cue in lower}
    return sorted(cued, key=PLACES.index)


def _holds_opaque(text: str) -> bool:
    from prov.privacy import shapes  # few texts need it, and hooks pay for each import

    at = 0
    for run in masked(text, _TOKEN_CHARACTERS).split(b" "):
        if shapes.is_opaque(text[at : at + len(run)]):
            return True
        at += len(run) + 1
    return False


def _secrets_at(place: SecretPlace, text: str) -> Iterator[Span]:
    from prov.privacy import shapes  # few texts need it, and hooks pay for each import

    for found in pattern(place.source).finditer(text):
        group = found.lastindex or 0
        if place.kind != "private-key" and shapes.stands_in(found[group]):
            continue
        if not place.opaque or shapes.is_opaque(found[group]):
            yield place.kind, *found.span(group)
