"""The shapes of well-known services' credentials.

Each row is a kind, the literal prefixes that start such a credential, and a pattern for the rest. A pattern must not
read one long run again from each prefix in it, so an unbounded repeat comes last or is guarded by a look-behind.
"""

from __future__ import annotations

from prov.privacy.scan import ALNUM, length, masked, occurrences, pattern, stencil

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from prov.privacy.scan import Span

_ALNUM, _URLSAFE, _BASE64, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[A-Za-z0-9+/=]", "[A-Fa-f0-9]"

# Where two rows match the same text, the earlier one names it.
TOKENS = (
    ("1password", "ops_eyJ", r"[A-Za-z0-9+/=_-]{40,}"),
    ("age", "AGE-SECRET-KEY-1", _ALNUM + "{40,}"),
    ("airtable", "pat", rf"{_ALNUM}{{14}}\.{_HEX}{{64,}}"),
    ("alibaba", "LTAI", _ALNUM + "{12,}"),
    ("anthropic", "sk-ant-", _URLSAFE + "{16,}"),
    ("artifactory", "AKCp cmVmdGtu", _ALNUM + "{50,}"),
    ("atlassian", "ATATT ATCTT ATBB", "[A-Za-z0-9_=-]{24,}"),
    ("aws", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("aws", "ABSK bedrock-api-key- IQoJb3JpZ2lu FwoGZXIvYXdz", _BASE64 + "{60,}"),
    ("brevo", "xkeysib- xsmtpsib-", _URLSAFE + "{64,}"),
    ("buildkite", "bkua_ bkct_", _ALNUM + "{40,}"),
    ("circleci", "CCIPAT_ CCIPRJ_", r"\w{40,}"),
    ("clojars", "CLOJARS_", "[a-z0-9]{60,}"),
    ("crates-io", "cio", _ALNUM + "{32}(?![A-Za-z0-9])"),
    ("databricks", "dapi", _HEX + r"{32}(?:-\d)?"),
    ("digitalocean", "dop_v1_ doo_v1_ dor_v1_", _HEX + "{40,}"),
    ("discord", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", rf"\d{{10,24}}/{_URLSAFE}{{30,}}"),
    ("docker", "dckr_pat_ dckr_oat_", _URLSAFE + "{20,}"),
    ("doppler", "dp.pt. dp.st. dp.ct. dp.sa.", rf"(?:[\w-]{{1,40}}\.)?{_ALNUM}{{40,}}"),
    ("dropbox", "sl.", rf"(?:u\.)?{_URLSAFE}{{100,}}"),
    ("dynatrace", "dt0c01.", rf"{_ALNUM}{{24}}\.{_ALNUM}{{60,}}"),
    ("facebook", "EAA", _ALNUM + "{80,}"),
    ("figma", "figd_", _URLSAFE + "{30,}"),
    ("fly", "fo1_ fm1a_ fm1r_ fm2_", "[A-Za-z0-9+/=_-]{40,}"),
    ("github", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{20,}"),
    ("github", "github_pat_", r"\w{30,}"),
    ("gitlab", "glpat- gldt- glrt- glptt- glcbt- gloas- glft- glagent-", rf"{_URLSAFE}{{20,}}(?:\.\w\w\.\w+)?"),
    ("google", "AIza", _URLSAFE + "{30,}"),
    ("google", "GOCSPX- ya29. 1//0", rf"(?:\w\.)?{_URLSAFE}{{24,}}"),
    ("grafana", "glsa_ glc_ eyJrIjoi", "[A-Za-z0-9+/=_]{32,}"),
    ("groq", "gsk_", _ALNUM + "{40,}"),
    ("heroku", "HRKU-", _URLSAFE + "{30,}"),
    ("hubspot", "pat-na1- pat-na2- pat-eu1-", "[a-f0-9-]{36,}"),
    ("huggingface", "hf_ api_org_", _ALNUM + "{30,}"),
    ("jwt", "eyJ", r"(?<![\w-][_-]eyJ)[\w-]{8,}+(?:\.\.?[\w=-]{4,}+){1,4}"),
    ("langsmith", "lsv2_pt_ lsv2_sk_", r"\w{32,}"),
    ("linear", "lin_api_ lin_oauth_", _ALNUM + "{32,}"),
    ("mailgun", "key-", _ALNUM + "{32}(?![A-Za-z0-9])"),
    ("mapbox", "sk.eyJ", r"[\w-]{20,400}\.[\w-]{16,}"),
    ("netlify", "nfp_ nfc_ nfo_", _ALNUM + "{36,}"),
    ("new-relic", "NRAK- NRII- NRAA-", _URLSAFE + "{27,}"),
    ("notion", "ntn_ secret_", _ALNUM + "{40,}"),
    ("npm", "npm_", _ALNUM + "{30,}"),
    ("nuget", "oy2", "[a-z0-9]{43,}"),
    ("openrouter", "sk-or-", _URLSAFE + "{32,}"),
    ("openai", "sk-", _URLSAFE + "{20,}"),
    ("perplexity", "pplx-", _ALNUM + "{40,}"),
    ("pinecone", "pcsk_", r"\w{40,}"),
    ("planetscale", "pscale_tkn_ pscale_pw_ pscale_oauth_", _URLSAFE + "{30,}"),
    ("posthog", "phx_", _ALNUM + "{40,}"),
    ("postman", "PMAK-", "[A-Fa-f0-9-]{50,}"),
    ("pulumi", "pul-", _HEX + "{40,}"),
    ("pypi", "pypi-Ag", _URLSAFE + "{40,}"),
    ("render", "rnd_", _ALNUM + "{24,}"),
    ("replicate", "r8_", _ALNUM + "{30,}"),
    ("resend", "re_", rf"{_ALNUM}{{8}}_{_ALNUM}{{24,}}"),
    ("rubygems", "rubygems_", _HEX + "{48,}"),
    ("sendgrid", "SG.", rf"{_URLSAFE}{{16,32}}\.{_URLSAFE}{{16,}}"),
    ("sentry", "sntrys_ sntryu_", "[A-Za-z0-9+/=_]{40,}"),
    ("shopify", "shpat_ shpca_ shppa_ shpss_", _ALNUM + "{32,}"),
    ("slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxd- xoxe- xapp-", "[A-Za-z0-9%-]{10,}"),
    ("slack", "hooks.slack.com/", "(?:services|workflows|triggers)/[A-Za-z0-9/]{24,}"),
    ("sonar", "squ_ sqp_ sqa_", _HEX + "{40,}"),
    ("sourcegraph", "sgp_", r"\w{40,}"),
    ("square", "sq0atp- sq0csp- EAAA", _URLSAFE + "{22,}"),
    ("stripe", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", "[A-Za-z0-9+/]{16,}=*"),
    ("supabase", "sbp_ sb_secret_", _URLSAFE + "{30,}"),
    ("tailscale", "tskey-", _URLSAFE + "{24,}"),
    ("twilio", "SK", _HEX + "{32}(?![A-Za-z0-9])"),
    ("vault", "hvs. hvb. hvr.", _URLSAFE + "{24,}"),
    ("vercel", "vcp_ vck_ vci_ vca_ vercel_blob_rw_", r"\w{24,}"),
    ("xai", "xai-", _ALNUM + "{40,}"),
)

# Credentials whose literal is not at their start: a kind, that literal, and a pattern for the whole.
MARKED = (
    ("azure", "Q~", r"[\w~.-]{3}\dQ~[\w~.-]{31,34}"),
    ("discord", ".G", r"[MNO][\w-]{23,25}\.G[\w-]{5}\.(?=[\w-]{0,37}[\d-]|(?:[a-z]{0,9}[A-Z]){10})[\w-]{27,}"),
    ("mailchimp", "-us", r"[a-f0-9]{32}-us\d{1,2}\b"),
    ("telegram", ":AA", r"(?<!\d)\d{8,12}:AA[\w-]{30,}"),
    ("terraform", ".atlasv1.", rf"{_ALNUM}{{14}}\.atlasv1\.[\w=-]{{50,}}"),
)

_PREFIXES = [(prefix, kind, rest) for kind, prefixes, rest in TOKENS for prefix in prefixes.split()]
_TOKEN_CHARACTERS = stencil(ALNUM + "_-+/=.~")
_SEPARATORS = str.maketrans("_-/.", "    ")


def secrets(text: str) -> Iterator[Span]:
    runs = masked(text, _TOKEN_CHARACTERS)
    if b"x" * 20 in runs:
        yield from _tokens(text)
    if b"x" * 32 in runs:
        for kind, literal, source in MARKED:
            if literal in text:
                yield from ((kind, *found.span()) for found in pattern(source).finditer(text))


def _tokens(text: str) -> Iterator[Span]:
    for prefix, kind, rest in [row for row in _PREFIXES if row[0] in text]:
        end = 0
        for at in occurrences(text, prefix):
            body = at + len(prefix)
            if at < end or not _starts_word(text, at):
                continue
            start = text[body : body + 32]
            if len(prefix) < 5 and _is_plain(start[: length(start, "_-+/.")]):
                continue  # `src/path.py`, `re_compile`, `sk-learn-compatible`
            if found := pattern(rest).match(text, body):
                end = found.end()
                yield kind, at, end


def _is_plain(text: str) -> bool:
    words = text.translate(_SEPARATORS).split()
    return len(text) < 12 or all(
        len(word) < 3 or (len(word) < 14 and word.isalpha() and word.islower()) for word in words
    )


def _starts_word(text: str, at: int) -> bool:
    r"""An escape, such as `\n` or `%3D`, ends the word before it."""
    before = text[max(at - 3, 0) : at]
    return not (before[-1:].isalnum() and before[-1:].isascii()) or before[-2:-1] == "\\" or before[:1] == "%"
