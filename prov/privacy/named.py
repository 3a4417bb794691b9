"""Secrets that are given to a telling name, as in `DB_PASSWORD=...` or "my API key is ...".

The more telling the name and the plainer the link, the less the value has to look like a secret. `RULES` says how much.
References, placeholders, paths and identifiers are left for the reader.
"""

from __future__ import annotations

from prov.privacy import shapes
from prov.privacy.names import ACCOUNT, CREDENTIAL, HINT, LOGIN, PASSWORD
from prov.privacy.scan import ALNUM, DIGITS, has_any, matches, pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Callable, Iterator

    from prov.privacy.names import Name
    from prov.privacy.scan import Span

# How a value is linked to its name.
SETTING = "setting"  # NAME=value, as in an environment, where a bare word is a literal
TIGHT = "tight"  # name=value, <name>value</name>
SIGN = "sign"  # name: value, name = value, name("value"), key="name" value="value"
FLAG = "flag"  # --name value
BELOW = "below"  # name:, with the value on the next line
PROSE = "prose"  # name is value, name for something: value
CLAUSE = "clause"  # name that we use is value
SPACE = "space"  # name value
ASSIGNED = (SETTING, TIGHT, SIGN)
ANY_LINK = (*ASSIGNED, FLAG, BELOW, PROSE, CLAUSE, SPACE)

_VERBS = (
    "is|was|to|as|are|be|ist|lautet|est|c'est|es|\xe9|\xe8|\xe4r|er|jest|je|on|adalah|l\xe0|\u044d\u0442\u043e"
    "|-|->|\u2013|\u2014|\u2192"
)
_PARTICLES = "\u662f\u4e3a\u70ba\u306f\ub294\uc740\uff1a\uff1d"  # "is" in Chinese, Japanese and Korean; wide : and =
_SHORT_PROSE = r" ?\S* ?$| (?:for|of|to|on|f\xfcr|pour|de|du|para|voor|\u0434\u043b\u044f|\u043e\u0442) | is "
_IS = (" is ", " is: ", " is still ", " is now ", " ist ", " lautet ", " est ", " es ", ": ")
# What is said of a password, rather than given as one.
_PREDICATE = (
    r"(?i)(?:\w+(?:ed|ing|[ai]ble|ly|ive|ent|ant|al|ous|ary|ory|ic|less|ful|tion|where|n't)|(?:in)?(?:correct|valid"
    r"|secure)|un\w+|hidden|strong|enough|secret|private|plain\w*|clear\w*|random|default|simple|complex|broken|written"
    r"|chosen|stolen|forgotten|better|longer|shorter|falsch|richtig|korrekt|\w+(?:ig|ich|ert|[ia]d[ao]|ct[ao]|ire|is))$"
)
_PUNCTUATION = str.maketrans(dict.fromkeys(",;:=()<>\"'`", " "))
_BARE_LIMIT = 400
_NAME_END = r"""(?x) (?P<suffix>[\w-]{0,30}+) (?:\\?["'`]|\*\*)? \]?"""
_DIRECT_LINK = r"""
    (?: (?P<below> [ ]?[:=\uff1a] (?:\*\*|[ ]?[|>]-?)? [ \t]{0,9}+ (?:\r?\n){1,2} (?:```\w{0,9}\r?\n)?
                   [ \t]{0,40}+ (?=\S{1,400}+(?<!:)[ \t]{0,9}+(?:\r?\n|\Z)) (?!```) )
      | (?P<sign> (?:[ ]?:[ ]?&?[Ss]tr(?:ing)?)? [ \t]{0,40}+ (?:=>|[:?]=|={1,3}) [ \t]{0,40}+
                | [ ]?[:\uff1a](?:\*\*)? [ \t]{0,40}+
                | \r?\n[ ]{1,40}value:[ ]                              # a Kubernetes variable
                | ,?\s{1,40}+["']?[Vv]alue["']?[ ]?[=:][ ]?(?=["'])    # a pair of attributes or members
                | </key>\s{0,40}+<string>                              # a property list
                | (?<=["']),[ ]?(?=["']) | \((?=["'])                  # a call's argument
                | ["']?\)\.(?:type|fill|send_?[kK]eys)\((?=["'])          # what a test types into a field
                | >(?!</?[\w:-]{1,40}/?>)(?=\S{1,200}?</\w) )
      | [ \t]{1,8} )"""
_PROSE_LINK = rf"""
    (?P<prose> (?:[ ][^\s:]{{1,40}}+(?<![.,;])){{0,5}}? (?:[ ](?:{_VERBS})(?:[ ](?:now|still|just))?:?|[ ]?:)[ ]
             | [ ]?[{_PARTICLES}]{{1,2}}:?[ ]? )"""
_VALUE = rf"""
    (?: (?P<quote>\\?["'`]) (?P<quoted>(?:(?!(?P=quote))(?:\\.|.)){{1,400}}+) (?P=quote)
      | ["'`\u201c\u2018\u201e\u300c\xab]? (?P<bare>[^\s"'`\u201c\u201d\u2019\xbb]{{1,{_BARE_LIMIT}}}+) )"""
# The next field of a list. Within a password, the same signs are followed by no such name and value.
_FIELD = (
    r"[&;,](?:[a-z]|[A-Z_]{3,30}|_?(?:[A-Z]?[a-z]{2,30}+\d?[_.-]?|I[Dd]|[A-Za-z][_-]){1,6}+)"
    r"=[\w%+./:@?~${}-]*+(?:[&;,#)=\\]|$)"
)
_BARE_END = rf"{_FIELD}|</[\w:-]+>|\\n|\\$|[,;.)}}\]]{{1,8}}$|[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]"
_WORD = r"""(?:(?!["'],[ "']|["']: )\S){1,400}(?<![\\"'`])"""  # quotes and all, up to the next member of a list
_LINE_END = r"[ \t]{0,40}(?:\r?\n|\Z|#|\\n)"
# The rest of a name that is about a secret rather than one, such as `token_type`.
_ABOUT = (
    r"(?i)s$|.*(?:file|path|dir|name|id|type|ur[il]|len|length|count|field|label|ref|arn|env|policy|error|prompt"
    r"|stdin)s?$"
)


class Value:
    """What a name is given, and how."""

    def __init__(self, text: str, name: Name, given: re.Match[str]) -> None:
        self.name = text[name.start : name.end]
        self.suffix = given["suffix"]  # the rest of the identifier
        self.strength = HINT if matches(_ABOUT, self.suffix) else name.strength
        self.sign = given.groupdict().get("sign") or ""
        self.prose = given.groupdict().get("prose") or ""
        self.link = _link(text, name, given)
        self.quoted = bool(given["quoted"])
        self.start, self.end = given.span("quoted" if self.quoted else "bare")
        if not self.quoted:
            self.end = self._bare_end(text)
        self.text = text[self.start : self.end]
        self.ends_line = bool(pattern(_LINE_END).match(text, self.end))
        self.ends_sentence = self.ends_line or text[self.end : self.end + 2].rstrip() in (".", ",", ";")
        self.is_alone = not matches(r"\w", text[name.start - 1 : name.start])
        self.may_be_lexical = self.is_alone and self.name in ("token", "Token")  # a lexer's token is no secret

    def _bare_end(self, text: str) -> int:
        """An unquoted value ends before the next field or closing punctuation, unless that is part of the secret."""
        cut = pattern(_BARE_END).search(text[self.start : self.end])
        if not cut:
            return self.end
        fills_line = self.strength != HINT and pattern(_LINE_END).match(text, self.end)
        is_no_list = self.link == SETTING or (self.sign not in ("", "=") and "=" in cut[0])
        if fills_line and is_no_list and cut[0][0] in "&;,.)}]":
            return self.end
        return self.start + cut.start()


def _anything(value: Value) -> bool:
    return True


def _plain_name(value: Value) -> bool:
    return not value.suffix


def _quoted(value: Value) -> bool:
    return value.quoted and not value.suffix and (value.link in ASSIGNED or len(value.text) >= 4)


def _last_word(value: Value) -> bool:
    """As in "the password is swordfish.", but not "the password is required."."""
    is_word = len(value.text) >= 6 and value.text.isalpha() and not matches(_PREDICATE, value.text)
    return is_word and value.prose.endswith(_IS) and value.ends_sentence and not value.suffix


def _bare_word(value: Value) -> bool:
    """Not another name for it, as in `password=old_password`."""
    is_variable = matches(r".*(?:(?i:pass|secret|pwd)|(?i:pw)(?![a-z]))", value.text)
    return not value.suffix and not is_variable and (value.ends_line or value.link == TIGHT)


def _no_word(value: Value) -> bool:
    if value.suffix or (value.link not in ASSIGNED and len(value.text) < 4):
        return False
    return value.text.isdigit() or shapes.is_odd(value.text) or shapes.is_random(value.text)


def _odd(value: Value) -> bool:
    return len(value.text) >= 6 and " " not in value.text and _no_word(value) and not value.text.isdigit()


def _user_and_password(value: Value) -> bool:
    return not value.suffix and matches(r"[\w.-]+[:/][^\s:/]{6,}$", value.text)


def _shouted(value: Value) -> bool:
    """An environment's variable, set by a command that takes no `=`."""
    return value.name.isupper() and not value.is_alone and _bare_word(value)


def _odd_word(value: Value) -> bool:
    return not value.suffix and shapes.is_word_and_number(value.text)


def _long_phrase(value: Value) -> bool:
    """Words that are run together or hyphenated, as in `correct-horse-battery`."""
    return value.ends_sentence and not value.suffix and matches(r"(?:[A-Za-z]{3,}[-.]){2,}[A-Za-z]{3,}$", value.text)


def _secret_phrase(value: Value) -> bool:
    return value.name.lower() == "secret" and value.prose == " is " and _long_phrase(value)


def _literal(value: Value) -> bool:
    """A single word that is neither a type nor a variable."""
    if value.suffix or " " in value.text or len(value.text) < (6 if value.link == SETTING else 8):
        return False
    if value.link == SETTING or matches(r"(?i)(?!.*(?:token|key|secret|auth|cred))[a-z]{20,}$", value.text):
        return True
    return (value.quoted or _is_yaml_literal(value)) and not value.may_be_lexical


def _is_yaml_literal(value: Value) -> bool:
    is_word = matches(r"(?!(?:[A-Z][a-z]{2,})+$|.*(?:Key|Token|Secret))[A-Za-z-]+$", value.text)
    return ":" in value.sign and value.ends_line and (is_word or shapes.is_odd(value.text))


def _mixed(value: Value) -> bool:
    is_whole = (value.quoted or value.ends_line) and not value.suffix and not value.may_be_lexical
    shortest = 6 if is_whole or value.link == SETTING else 8
    return " " not in value.text and len(value.text) >= shortest and shapes.has_letter_and_digit(value.text)


def _random(value: Value) -> bool:
    shortest = 8 if value.link in (*ASSIGNED, FLAG) else 12
    return " " not in value.text and len(value.text) >= shortest and shapes.is_random(value.text)


def _opaque(value: Value) -> bool:
    return shapes.is_opaque(value.text)


def _hex_key(value: Value) -> bool:
    """As long as a commit's id or a hash, which only a plain assignment to a key tells it from."""
    return not value.suffix and matches(r"(?:0x)?(?:[0-9a-fA-F]{40}|[0-9a-fA-F]{64})$", value.text)


# A value is a secret if a row has its name's strength and its link, and it passes that row's test.
RULES: tuple[tuple[str, tuple[str, ...], Callable[[Value], bool]], ...] = (
    (PASSWORD, (SETTING,), _anything),  # DB_PASSWORD_PROD=swordfish
    (PASSWORD, (FLAG,), _plain_name),  # --password swordfish
    (PASSWORD, (*ASSIGNED, BELOW, PROSE, SPACE), _quoted),  # WITH PASSWORD 'sword fish'
    (PASSWORD, (PROSE,), _last_word),  # the password is swordfish.
    (PASSWORD, (TIGHT, SIGN, BELOW), _bare_word),  # password: swordfish
    (PASSWORD, (SPACE,), _shouted),  # ENV ADMIN_PASSWORD swordfish
    (PASSWORD, ANY_LINK, _no_word),  # the password for staging is hunter2
    (PASSWORD, (PROSE,), _long_phrase),  # the passphrase is correct-horse-battery
    (PASSWORD, (*ASSIGNED, FLAG), _mixed),  # password_prod: hunter2000
    (PASSWORD, ANY_LINK, _random),  # password_prod is kQ7vXm2Lp9Zt
    (LOGIN, (SETTING,), _odd),  # REDIS_AUTH=hunter2
    (LOGIN, (SETTING,), _user_and_password),  # NEO4J_AUTH=neo4j/swordfish
    (LOGIN, (TIGHT, SIGN, FLAG, BELOW, PROSE), _odd_word),  # pw: hunter2
    (CREDENTIAL, (*ASSIGNED, FLAG), _literal),  # client_secret: "swordfish"
    (CREDENTIAL, (*ASSIGNED, FLAG), _mixed),  # token=abc12345
    (CREDENTIAL, (PROSE,), _secret_phrase),  # the shared secret is correct-horse-battery
    (CREDENTIAL, ANY_LINK, _random),  # my API key is kQ7vXm2Lp9Zt
    (LOGIN, ANY_LINK, _opaque),  # auth: YWRtaW46aHVudGVyMg==
    (HINT, ANY_LINK, _opaque),  # salt = "kQ7vXm2Lp9ZtR4nW"
    (HINT, (SETTING, FLAG), _hex_key),  # HMAC=<64 hexadecimal digits>
)


def secrets(text: str, names: list[Name]) -> Iterator[Span]:
    done = 0
    for name in names:
        if name.start < done or not _may_have_value(text, name):
            continue
        for value in _values(text, name):
            end = max(_end_by_rules(text, value), _end_of_generated(text, value))
            if end:
                done = end
                yield "password" if name.strength == PASSWORD else "secret", value.start, end
                break


def _values(text: str, name: Name) -> Iterator[Value]:
    """What the name may be given: the value right after it, or else one that a few words lead to."""
    for link in (_DIRECT_LINK, _PROSE_LINK):
        given = pattern(_NAME_END + link + _VALUE).match(text, name.end)
        if given:
            value = Value(text, name, given)
            yield value
            if value.link in ASSIGNED:
                return


def _may_have_value(text: str, name: Name) -> bool:
    """Most mentions of a token or a key have none, and this shows it without `re`."""
    if name.strength == PASSWORD:
        return True
    if name.strength == ACCOUNT:
        return False
    after = text[name.end : name.end + 130]
    rest = after.lstrip(ALNUM + "_-\\]").lstrip(" \t")
    words = rest.translate(_PUNCTUATION).split()[:7]
    if name.strength == CREDENTIAL:
        is_assigned = rest.startswith((*"=:\"'`>(*?<", *_PARTICLES)) or "value:" in after
        return is_assigned or _may_be_credential(words)
    is_setting = text[name.start : name.end].isupper() and after.startswith("=")
    if is_setting or (rest.startswith("=") and words and shapes.is_odd(words[0])):
        return True
    return _may_be_key_or_login(name, words)


def _may_be_key_or_login(name: Name, words: list[str]) -> bool:
    if name.strength == LOGIN and any(map(shapes.is_word_and_number, words)):
        return True
    return any(shapes.is_opaque(word) or (len(word) >= 40 and word.isalnum()) for word in words)


def _may_be_credential(words: list[str]) -> bool:
    if words and len(words[0]) >= 8 and shapes.has_letter_and_digit(words[0]):
        return True
    is_phrase = any(word.count("-") > 2 for word in words[:2])
    return is_phrase or any(len(word) >= 12 and shapes.is_random(word) for word in words)


def _link(text: str, name: Name, given: re.Match[str]) -> str:
    if "prose" in given.groupdict():
        return PROSE if matches(_SHORT_PROSE, given["prose"]) else CLAUSE
    sign = given["sign"]
    if sign == "=" and text[name.start : given.end("suffix")].isupper():
        return SETTING
    if sign:
        return TIGHT if sign in ("=", ">") or sign.endswith("<string>") else SIGN
    if given["below"]:
        return BELOW
    return FLAG if _is_flag_with_value(text, name, given["bare"] or "") else SPACE


def _is_flag_with_value(text: str, name: Name, following: str) -> bool:
    word = text[max(name.start - 30, 0) : name.end].rpartition(" ")[2]
    return matches(r"--?\w", word) and not following.startswith("-")


def _end_by_rules(text: str, value: Value) -> int:
    """Where the secret ends, or 0 if the value is none."""
    if not value.text or _is_reference(value):
        return 0
    if not any(strength == value.strength and value.link in links and test(value) for strength, links, test in RULES):
        return 0
    is_cut = not value.quoted and len(value.text) == _BARE_LIMIT
    rest = pattern(r"""[^\s"'`]+""").match(text, value.end) if is_cut else None
    return rest.end() if rest else value.end


def _is_reference(value: Value) -> bool:
    """Whether it only says where the secret is, or what type it has."""
    text = value.text
    if shapes.stands_in(text) or shapes.is_keyword(text) or shapes.is_time(text):
        return True
    if shapes.is_path(text):
        return not _is_base64_secret(value)  # that can start with a slash too
    if value.strength != PASSWORD and shapes.is_file(text):
        return True
    return _is_expression(value)


def _is_base64_secret(value: Value) -> bool:
    if not shapes.is_base64(value.text):
        return False
    return shapes.is_random(value.text) or (value.strength == PASSWORD and has_any(value.text, DIGITS))


def _is_expression(value: Value) -> bool:
    """As in `password = config.get(`."""
    text = value.text
    if value.quoted or value.link == SETTING or not shapes.is_code(text):
        return False
    is_call = text.endswith("(") and text[:-1].replace(".", "").isidentifier() and not has_any(text, DIGITS)
    return is_call or not shapes.is_random(text)


def _end_of_generated(text: str, value: Value) -> int:
    """Where a generated password ends, or 0. Its signs may happen to look like code, or like the end of a string."""
    if value.strength not in (PASSWORD, CREDENTIAL) or (value.name + value.suffix).lower() == "token":
        return 0
    end = value.end
    word = None if value.quoted else pattern(_WORD).match(text, value.start)
    if word:
        cut = pattern(_BARE_END).search(word[0])
        end = value.start + cut.start() if cut else word.end()
    return end if shapes.is_generated(text[value.start : end]) else 0
