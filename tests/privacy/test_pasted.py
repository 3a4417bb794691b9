"""Secrets as people paste them are taken out, and ordinary talk about passwords and logins is not."""

import random
import subprocess

import pasted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenarios import SHARE, publish
from test_privacy import bare, turn

from prov.git.repo import Repo
from prov.privacy import shapes
from prov.privacy.redact import WITHHELD, Redactor, looks_secret

SETS = (pasted.DEVELOPMENT, pasted.SECOND, pasted.HELD_OUT)
SHAPES = [shape for each in SETS for kind in each.values() for shape in kind]
# Where only a password that looks generated shows: nothing tells a plain one from the words around it.
TOO_PLAIN = (
    "set my password to «word» please",
    "The staging box is 10.1.2.3, root, «password»",
    "enable secret 0 «password»",
)
HARMLESS = (
    "Fix the login bug PROJ-1234 on iOS17 and Safari 17.2",
    "rename handleLogin2FA to verifyOtpV2 in LoginForm2.tsx",
    "The password is hashed with argon2id, and the password field is required.",
    "login returns ERR_TOO_MANY_REDIRECTS since a1b2c3d4; see CVE-2024-12345 and TS2345",
    "npm i next-auth@5.0.0-beta.20 && ssh root@prod-db-01",
    "forgot password: should send an email",
    "Das Passwort ist falsch.",
    "the token is 2024-01-15T10:00:00Z",
    "The seed creates users, orders, items, carts, prices, taxes, rates, zones, roles, teams, notes, tags, files.",
    "docker run -u 1000 -p 127.0.0.1:5432:5432 db && unzip -p a.zip b && mysql -P 3306",
    "order 4111111111111112 at 1767225600000000, ratio 0.4111111111111111",
    "session=3c4a9003-90f8-4fd2-9d7e-7711504bb36c call_id=kQ7vXm2Lp9ZtR4nWx8Yb3Cd5",
    "password:\n  type: string\npassword:\nusername:",
    "https://example.test/docs/hooks/getting-started-with-webhooks?page=2",
    "echo $PASSWORD | sudo -S ls; sqlcmd -U sa -P $PW; db:5432:shop:app:$PW",
)


@pytest.fixture(scope="module")
def redact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    subprocess.run(["git", "init", "-q", folder], check=True)
    return Redactor(Repo.open(str(folder)))


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape not in TOO_PLAIN])
def test_the_secret_goes_and_the_request_stays(redact, shape):
    rng = random.Random(shape)
    for _ in range(10):
        text, secret = pasted.paste(shape, rng)
        if secret.isalpha() and shapes.has_both_cases(secret):
            continue  # one generated password in twenty has no digit, and may then read as an identifier
        clean = redact(f"Add a retry to the upload\n\n{text}\n\nThanks")
        assert not pasted.leaks(secret, clean)
        assert clean.startswith("Add a retry to the upload\n\n") and clean.endswith("\n\nThanks")
        assert redact.secrets(clean) == []


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_stays(redact, text):
    assert redact(text) == text and not looks_secret(text)


def test_a_list_of_keys_is_read_to_its_end(redact):
    rng = random.Random(0)
    keys = [pasted.SORTS["hex"](rng) for _ in range(100)]
    assert redact("API keys:\n- " + "\n- ".join(keys)) == "API keys:" + "\n- [REDACTED:secret]" * 100


def test_a_numbered_mnemonic(redact):
    words = pasted.SORTS["words"](random.Random(0)).split()
    listed = "\n".join(f"{number}. {word}" for number, word in enumerate(words, 1))
    assert redact(f"Recovery phrase:\n{listed}") == "Recovery phrase:\n1. [REDACTED:mnemonic]"


@given(st.lists(st.sampled_from(SHAPES + list(HARMLESS)), max_size=8), st.sampled_from(["", " ", "\n"]), st.randoms())
def test_any_mixture_is_redacted_for_good(redact, pieces, separator, rng):
    text = separator.join(pasted.paste(piece, rng)[0] if "«" in piece else piece for piece in pieces)
    clean = redact(text)
    assert clean != WITHHELD and redact.secrets(clean) == []


@pytest.mark.slow
def test_one_of_each_kind_stays_off_the_remote(w):
    rng = random.Random(0)
    pastes = [pasted.paste(kind[0], rng) for kind in pasted.DEVELOPMENT.values()]
    r = w.team(*SHARE)
    turn(r.agent(), "Add a retry\n" + "\n".join(text for text, _ in pastes), "retry")
    r.commit()
    publish(r)
    assert bare(w).holds("Add a retry")
    assert [secret for _, secret in pastes if r.holds(secret)] == []
