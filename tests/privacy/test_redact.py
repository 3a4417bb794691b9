"""Secrets are generated here, never written down, so that no scanner takes this file for a leak."""

import json
import random
import string
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prov.git.repo import Repo
from prov.privacy import providers
from prov.privacy.redact import WITHHELD, Redactor, looks_secret

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALNUM,
    "u": ALNUM + "-_",
    "b": ALNUM + "+/",
    "h": "0123456789abcdef",
    "d": string.digits,
    "U": string.ascii_uppercase + string.digits,
    "l": string.ascii_lowercase + string.digits,
}
# As each service issues them: `{a36}` is 36 characters of alphabet `a`.
SHAPES = {
    "1password": "ops_eyJ{a250}", "age": "AGE-SECRET-KEY-1{U58}", "airtable": "pat{a14}.{h64}", "alibaba": "LTAI{a20}",
    "anthropic": "sk-ant-api03-{u93}AA sk-ant-oat01-{u95}", "artifactory": "AKCp{a69}",
    "atlassian": "ATATT3{u180}={U8}", "aws": "AKIA{U16} ASIA{U16} ABSK{b110}==", "azure": "{a3}8Q~{u34}",
    "brevo": "xkeysib-{h64}-{a16}", "buildkite": "bkua_{h40}", "circleci": "CCIPAT_{a22}_{h40}",
    "clojars": "CLOJARS_{h60}", "crates-io": "cio{a32}", "databricks": "dapi{h32} dapi{h32}-2",
    "digitalocean": "dop_v1_{h64}", "docker": "dckr_pat_{u27}",
    "discord": "https://discord.com/api/webhooks/{d18}/{u68} M{a23}.G{u5}.{u38}",
    "doppler": "dp.pt.{a43} dp.st.dev.{a43}", "dropbox": "sl.{u136}", "dynatrace": "dt0c01.{U24}.{U64}",
    "facebook": "EAAG{a150}", "figma": "figd_{u40}", "fly": "fo1_{u43} fm2_{b200}",
    "github": "ghp_{a36} gho_{a36} ghs_{a36} github_pat_{a22}_{a59}", "gitlab": "glpat-{u20} glrt-{u27}.01.{l9}",
    "google": "AIza{u35} GOCSPX-{u28} ya29.{u120}", "grafana": "glsa_{a32}_{h8}", "groq": "gsk_{a52}",
    "heroku": "HRKU-AA{u58}", "hubspot": "pat-na1-{h8}-{h4}-{h4}-{h4}-{h12}", "huggingface": "hf_{a34}",
    "jwt": "eyJ{u33}.eyJ{u70}.{u43}", "langsmith": "lsv2_pt_{h32}_{h10}", "linear": "lin_api_{a40}",
    "mailchimp": "{h32}-us14", "mailgun": "key-{h32}", "mapbox": "sk.eyJ{u60}.{u22}", "netlify": "nfp_{a36}",
    "new-relic": "NRAK-{U27}", "notion": "ntn_{a46} secret_{a43}", "npm": "npm_{a36}", "nuget": "oy2{l43}",
    "openai": "sk-{a48} sk-proj-{u156}", "openrouter": "sk-or-v1-{h64}", "perplexity": "pplx-{a48}",
    "pinecone": "pcsk_{a6}_{a63}", "planetscale": "pscale_tkn_{u43}", "posthog": "phx_{a47}",
    "postman": "PMAK-{h24}-{h34}", "pulumi": "pul-{h40}", "pypi": "pypi-AgEIcHlwaS5vcmc{u150}", "render": "rnd_{a28}",
    "replicate": "r8_{a37}", "resend": "re_{a8}_{a24}", "rubygems": "rubygems_{h48}", "sendgrid": "SG.{u22}.{u43}",
    "sentry": "sntryu_{h64}", "shopify": "shpat_{h32}", "sonar": "squ_{h40}", "sourcegraph": "sgp_{h16}_{h40}",
    "slack": "xoxb-{d12}-{d13}-{a24} xapp-1-{U11}-{d13}-{h64} https://hooks.slack.com/services/T{U8}/B{U10}/{a24}",
    "square": "sq0atp-{u22} EAAA{u60}", "stripe": "sk_live_{a24} rk_test_{a99} whsec_{a32}", "supabase": "sbp_{h40}",
    "tailscale": "tskey-auth-{a12}-{a32}", "telegram": "{d10}:AA{u33}", "terraform": "{a14}.atlasv1.{a67}",
    "twilio": "SK{h32}", "vault": "hvs.{u95}", "vercel": "vcp_{a56}", "xai": "xai-{a80}",
}  # fmt: skip
SETTINGS = (
    "Try it with {}. Then tell me.",
    '{{"value": "{}", "n": 1}}',
    '{{"log": "one\\n{}\\ntwo"}}',
    "./deploy --with={} && echo done",
    "A=1\r\nVALUE={}\r\nB=2\r\n",
    "\u8bf7\u7528{}\u8bd5\u8bd5",
)
PASSWORD_PLACES = (
    "postgres://app:{}@db.internal/prod", "redis://:{}@cache:6379", "app:{}@tcp(db:3306)/shop", "DB_PASSWORD={}",
    "export PGPASSWORD='{}'; psql", "PGPASSWORD={} psql", "SMTP_PASS={}\nX=1", "password: {}\nuser: a",
    'password = "{}"', "secret: {}\n",
    '{{"password": "{}"}}', '{{\\"dbPassword\\":\\"{}\\"}}', "Server=a;Pwd={};Uid=b", "tool --password {} -v",
    "tool --db-password={} -v", "mysql -u root -p{} shop", "curl -u admin:{} localhost", "sshpass -p {} ssh a",
    "docker login -u me -p {}", "<password>{}</password>", "- name: DB_PASSWORD\n  value: {}", 'setPassword("{}")',
    "CREATE USER a IDENTIFIED BY '{}'", "CREATE USER a WITH PASSWORD '{}';", "machine a login b password {}",
    "GET /login?user=a&password={}&next=1", 'password: str = "{}"', "the password is `{}`", "DB_PASSWORD_PROD={}",
    "[db]\npassword = {}\n", "**Password:** {}", "CLIENT_SECRET={}", 'env["API_KEY"] = "{}"',
)  # fmt: skip
NAMED_PLACES = (
    "My API key is {}, use it.", "here's the token for staging: {}", "use the secret {} there", '{{"apiKey": "{}"}}',
    "client_secret: {}", "export SERVICE_TOKEN={}", "AWS_SECRET_ACCESS_KEY={}", "curl -H 'Authorization: Bearer {}' x",
    'curl -H "X-Api-Key: {}" x', "tool --token {}", "https://a.dev/x?access_token={}&b=1", "AccountKey={};Suffix=a",
    "//registry/:_authToken={}", "Here is my API key:\n\n{}\n", "aws configure set aws_secret_access_key {}",
    "--pass {}", "<pass>{}</pass>", "set pass to {}", "DB_PASSWORD_PROD is {}",
)  # fmt: skip
HARMLESS = (
    "Revert 3f786850e387550fdab836ed7e6dc881de23001b, it broke the auth token refresh",
    "the key commit is 3f786850e387550fdab836ed7e6dc881de23001b",
    "session key: 3c4a9003-90f8-4fd2-9d7e-7711504bb36c",
    "see src/auth/TokenRefreshInterceptorFactory.java:120 and the key in config/keys/production_2024.pem",
    "rename token to parseOAuth2AccessTokenResponse",
    "password = os.environ['DB_PASSWORD']; token = get_token(user); secret = self.config.secret",
    "def login(user: str, password: str, token: Token | None = None):",
    "connect(user=user, password=password)",
    "API_KEY=$API_KEY DB_PASSWORD=${DB_PASSWORD} TOKEN=<your-token> SECRET=... KEY=your_key_here",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "postgres://app:$PGPASS@db/prod and http://localhost:3000/@vite/client",
    "--- PASS: TestTokenCount (0.01s)\nmax_tokens=4096 token_type=bearer PASSWORD_FILE=/run/secrets/db",
    "The password is wrong, and the secret is that tests pass: all of them.",
    "use sk-learn-compatible-estimators-everywhere, hf_hub_download and npm_config_registry",
    "git clone git@github.com:a/b.git; npm i react@18.2.0 @types/node; logo@2x.png; ssh://me@host.example.org/x",
    "src/home/index.ts and https://example.org/home/page and /Users/Shared/x",
    "the credential helper, git credential-osxkeychain",
    "PWD=/srv/app mkdir -p build && docker run -u 1000:1000 -p 80:80 app",
    "Authorization: Bearer $TOKEN, or Authorization: Bearer <token>",
    """password = password.encode("utf-8"); secret = CFG['db']['PW']; api_key = ENV.fetch("GH_K")""",
    'grep -i "secret" ~/.X/a.jsonl; secret: ./k8s/TLS.key',
    "mysql -u root -p$PW|gzip; mysql -u root -p; sshpass -p ${PW:-x} ssh a; PASSWORD=$(cat ~/.PW)",
    "password: {{ db.PW }}\npassword: %(PW)s\npassword: <YourPasswordHere>\n<password><ref/></password>",
    "PASSWORD=${PW#x} PASSWORD={dbPw2Value}\npassword: \"{{lookup('env','PW')}}\"\nsecret: base64",
    'get("http://host:"+port+"/"+user+"@x")',
    "the token comes from getHTTPSProxyURLForAPIClient, the key from XMLHttpRequestEventTarget",
)


def made(shape, rng):
    fields = string.Formatter().parse(shape)
    return "".join(
        text + ("".join(rng.choices(ALPHABETS[f[0]], k=int(f[1:]))) if f else "") for text, f, _, _ in fields
    )


def survives(secret, text, run=10):
    """Whether any `run` characters in a row, or all of a shorter secret, are left."""
    secret = secret.removeprefix("https://")
    return any(secret[at : at + run] in text for at in range(max(len(secret) - run + 1, 1)))


@pytest.fixture
def repo(w):
    return Repo.open(str(w.repo(install=False).path))


@pytest.fixture(scope="module")
def redact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    subprocess.run(["git", "init", "-q", folder], check=True)
    return Redactor(Repo.open(str(folder)))


def test_every_provider_is_generated():
    assert {row[0] for row in providers.TOKENS + providers.MARKED} == set(SHAPES) and len(SHAPES) >= 40


@pytest.mark.parametrize("kind", SHAPES)
def test_provider_tokens(redact, kind):
    rng = random.Random(kind)
    for shape in SHAPES[kind].split() * 5:
        for setting in SETTINGS:
            secret = made(shape, rng)
            clean = redact(setting.format(secret))
            assert clean.replace("https://", "") == setting.format(f"[REDACTED:{kind}]")
            assert looks_secret(setting.format(secret)) and not redact.secrets(clean)


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_passwords(redact, place):
    rng = random.Random(place)
    for shape in ["hunter2hunter2", "correcthorse", "Tr0ub4dor!3", *["{a12}", "{l10}x1", "{a5}#{a4}!{d2}"] * 10]:
        secret = made(shape, rng)
        clean = redact(place.format(secret))
        assert clean in (place.format("[REDACTED:password]"), place.format("[REDACTED:secret]"))


@pytest.mark.parametrize("place", NAMED_PLACES)
def test_random_values_beside_a_telling_name(redact, place):
    rng = random.Random(place)
    for shape in ["{a24}", "{h32}", "{b40}", "{u43}", "{l32}", "{b86}==", "{a900}"] * 10:
        secret = made(shape, rng)
        assert not survives(secret, redact(place.format(secret)))


@pytest.mark.parametrize("secret", ["a.bc", "k3(x&y=2;z)#q-", "n[XV7$k}TV%12?C!", "p@ss/w0rd"])
def test_punctuation_does_not_end_a_password(redact, secret):
    for place in ("DB_PASSWORD={}\nA=1", 'password: "{}"', "amqp://app:{}@queue/jobs"):
        assert redact(place.format(secret)) == place.format("[REDACTED:password]")


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_generated_passwords_with_signs(redact, place):
    rng = random.Random(place)
    for signs in ("!@#$%^&*", "!#$%&()*+,-./:;<=>?@[]^_{|}~"):
        for _ in range(20):
            secret = "".join(rng.choices(ALNUM + signs, k=rng.randint(12, 24)))
            assert not survives(secret, redact(place.format(secret)), 6)


@pytest.mark.parametrize(
    "place, secret",
    [
        ("mysql -u root -p{} shop", "b4&NL%Q;Db|m7"),  # a shell's operators
        ("sshpass -p {}; ls", "&9cjz$9*Om"),
        ("<password>{}</password>", "9<PR6&7EU:%J"),
        ("password: {}", "z1T</bt2Vq^X?"),  # a closing tag
        ("PGPASSWORD={} psql", "wWh8,CJ=ghl!yJ5"),  # a next field
        ("Pwd={};Uid=b", "t8pgD;KqMF=#x"),
        ("tool --password {} -v", "K{KCDAYv{PU*"),  # code
        ("password = {}", "${q!Zr7^kW2x"),  # a variable
        ('password = "{}"', "<ioW5NT9MDITY"),  # a placeholder
        ("DB_PASSWORD={}", "Q8i?9%j\"=5t'_5J"),  # the end of a string
        ("postgres://app:{}@db/prod", "zU/p7r\"N'x"),
        ("curl -u admin:{} localhost", "B=#rA'#Xh"),
        ("password: {}", "JkfPwlkf"),  # another name, such as `oldPw`
        ("secret: {}", "Tiger93"),
        ("secret: {}", "lzv#v%#esc*^"),
    ],
)
def test_a_password_that_looks_like_something_else(redact, place, secret):
    assert redact(place.format(secret)) in (place.format("[REDACTED:password]"), place.format("[REDACTED:secret]"))


def test_the_fields_after_a_password_stay(redact):
    for rest in ("&next=/a?b=1", "&X-Amz-Date=20240101T0Z", ";Database=shop;Uid=b", ",userId=7", '","user":"Al"}'):
        assert redact(f"password=k3Zq!8Lw2x{rest}") == f"password=[REDACTED:password]{rest}"


def test_random_values_that_can_almost_be_spoken(redact):
    rng = random.Random(0)
    for _ in range(5000):
        secret = made("{a20}", rng)
        assert secret not in redact(f"My API key is {secret}, use it.")


def test_an_id_is_a_secret_when_it_is_assigned_to_one(redact):
    for value in (str(uuid.UUID(int=7**45)), made("{h40}", random.Random(1))):
        assert redact(f"HEROKU_API_KEY={value}") == "HEROKU_API_KEY=[REDACTED:secret]"


@pytest.mark.parametrize("label", ["", "RSA ", "OPENSSH ", "ENCRYPTED "])
def test_private_keys(redact, label):
    body = "\n".join(made("{b64}", random.Random(line)) for line in range(20)) + "\nAb=="
    opening, closing = (f"-----{edge} {label}PRIVATE KEY-----" for edge in ("BEGIN", "END"))
    key = f"{opening}\n{body}\n{closing}"
    assert redact(f"Use\n{key}\nplease") == "Use\n[REDACTED:private-key]\nplease"
    assert redact(json.dumps({"pem": key})) == '{"pem": "[REDACTED:private-key]"}'
    assert not survives(body[:-5], redact(f"{opening}\n{body}\n\nwhy is it cut off?"))


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_stays(redact, text):
    assert redact(text) == text and not looks_secret(text)


def test_addresses_and_homes_can_be_switched_off(repo, monkeypatch):
    monkeypatch.setenv("HOME", "/srv/people/a-b")
    text = r"Ask a.b+c@mail.example.org. See /home/ann/x, /Users/bo.b/y, C:\Users\cy\z and /srv/people/a-b/w"
    assert Redactor(repo)(text) == r"Ask [REDACTED:email]. See ~/x, ~/y, ~\z and ~/w"
    assert Redactor(repo)("projects/-srv-people-a-b-app, projects/-Users-bo-app") == "projects/~-app, projects/~-app"
    assert not looks_secret(text)
    repo.configure("prov.redactEmails", "false")
    assert Redactor(repo)(text) == r"Ask a.b+c@mail.example.org. See ~/x, ~/y, ~\z and ~/w"
    repo.configure("prov.redactHome", "no")
    assert Redactor(repo)(text) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_own_patterns_as_people_save_them(repo, start, newline):
    lines = [r"ACME-\d+  ", "", "# customers (", "  (?i)project falcon", "z*", "RED|custom"]
    Path(repo.root, ".provignore").write_bytes((start + newline.join(lines)).encode())
    redact = Redactor(repo)
    clean = redact("Fix ACME-12 for Project Falcon")
    assert clean == redact(clean) == "Fix [REDACTED:custom] for [REDACTED:custom]" and redact.problem() is None


@pytest.mark.parametrize(
    "content, place", [(b"ok\n\n*.env\n", ":3: "), (b"[[:digit:]]+", ":1: "), (b"caf\xe9", ":1: not UTF-8")]
)
def test_a_bad_pattern_withholds_everything(repo, content, place):
    Path(repo.root, ".provignore").write_bytes(content)
    assert Redactor(repo)("hello") == WITHHELD and ".provignore" + place in Redactor(repo).problem()
    assert Redactor(repo).secrets(WITHHELD) == []


def test_a_linked_worktree_also_obeys_the_main_one(repo, tmp_path):
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    Path(repo.root, ".provignore").write_text("falcon")
    (tmp_path / "linked/.provignore").write_text("heron")
    assert Redactor(Repo.open(str(tmp_path / "linked")))("falcon, heron") == "[REDACTED:custom], [REDACTED:custom]"


def test_ordinary_text_loads_no_patterns_and_starts_no_git(repo):
    Path(repo.state).mkdir()
    Redactor(repo)("The first hook after a commit asks git for the committed patterns.")
    code = f"""import sys; sys.path.insert(0, {str(Path(providers.__file__).parents[2])!r})
from prov.git.repo import Repo
from prov.privacy.redact import Redactor
repo = Repo.holding({repo.root!r}); repo.flag = repo.stream = None
for text in ("Make the token parser accept a missing key, so the tests pass", "pytest -q tests/test_auth.py | tail",
             "The login page should ask for OAuth2 credentials, as in src/auth/LoginForm2.tsx:120",
             "git commit -m 'Fix the design: no signal' && ruff check src/payments/dispatch_patterns.py"):
    assert Redactor(repo)(text) == text and "re" not in sys.modules, text"""
    subprocess.run([sys.executable, "-I", "-S", "-c", code], check=True)


FRAGMENTS = [
    *(
        "password",
        "token",
        "API_KEY",
        "=",
        ": ",
        " is ",
        '"',
        "'",
        " ",
        "\n",
        "://",
        ":",
        "@",
        "a.org",
        "/home/",
        "ann",
    ),
    *("[REDACTED:", "secret]", "\ud800", "\u0130", "\\", "\0", made("{a24}", random.Random(1)), "ghp_", "hunter2"),
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_redacting_twice_changes_nothing(redact, text):
    clean, spans = redact(text), redact.secrets(text)
    assert clean != WITHHELD and redact(clean) == clean and redact.secrets(clean) == []
    assert (clean == text) == (spans == [])
    edges = [edge for _, start, end in spans for edge in (start, end)]
    assert edges == sorted(edges)
