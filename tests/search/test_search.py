"""`prov search`: what it finds, in which order, and what a hit says."""

import json
import random
import shutil

import pytest

from prov.errors import ProvError
from prov.git.repo import Repo as Opened
from prov.query.engine import Engine
from prov.query.search import search


def turn(agent, prompt, name=None, reply="Done."):
    agent.say(prompt)
    if name:
        agent.insert(name, file=f"{name}.py", prompt=prompt)
    agent.stop(reply)


def hits(repo, words, **options):
    return search(Engine(Opened.open(str(repo.path))), words, **options)


def prompts(repo, words, **options):
    return [hit["prompt"] for hit in hits(repo, words, **options)]


def places(hit):
    return [(each["path"], each["start"], each["end"]) for each in hit["lines"]]


def worked(w, *asked):
    """A repository with a conversation for each prompt."""
    repo = w.repo()
    for number, prompt in enumerate(asked):
        turn(repo.agent(), prompt, f"work{number}")
    repo.commit()
    return repo


@pytest.mark.slow
def test_a_question_finds_its_turn_and_quotes_ask_for_a_phrase(w):
    limit = "Limit payment retries at three, since a fourth gets us blocked"
    rate = "Raise the rate of the gateway's limit"
    repeated = "Retries, retries, retries: log the retries"
    repo = worked(w, limit, rate, repeated, "Why did we leave the header out? Where is it?")
    assert prompts(repo, "where did we decide to limit the retries?")[0] == limit
    assert prompts(repo, "retried limits")[0] == limit  # it has both words
    assert set(prompts(repo, "retried limits")) == {limit, rate, repeated}
    assert prompts(repo, '"limit payment" gateway') == prompts(repo, "\u201climit payment\u201d") == [limit]
    assert prompts(repo, '"payment limit"') == prompts(repo, "zeppelin") == []
    assert prompts(repo, "where is it")[0].startswith("Why did")  # small words count where there is no other

    pieces = ['"', "'", "*", "(", ")", "^", ":", "-", "+", "{", "}", "\0", "\udcff", "\n", " ", " ", "\u0301", "_"]
    pieces += ["AND", "OR", "NOT", "NEAR", "text", "words", "limit", "n't", "网", "ß", "\u00bd", "\u2122", "\uff02"]
    engine = Engine(Opened.open(str(repo.path)))
    chance = random.Random(0)
    for _ in range(200):
        typed = "".join(chance.choices(pieces, k=chance.randint(1, 8))).replace('"', '"' * (chance.random() < 0.5))
        try:
            search(engine, typed)
        except ProvError as error:
            assert "words to search for" in str(error) and not any(map(str.isalnum, typed))
        unquoted = typed.replace('"', "")
        assert limit in [hit["prompt"] for hit in search(engine, f'{unquoted} "blocked')]


@pytest.mark.slow
def test_words_are_found_in_any_script(w):
    said = {
        "网关": "请给支付客户端增加重试逻辑。网关超时的时候最多重试三次",
        "再試行": "決済クライアントに再試行の処理を追加してください",
        "재시도는 왜": "결제 클라이언트에 재시도를 세 번까지 하도록 추가해 주세요",
        "redis": "把缓存换成Redis吧",
        "भुगतान": "भुगतान को तीन बार दोहराएँ",
        "delai": "Réduis le délai d'attente",
    }
    repo = worked(w, *said.values())
    for words, prompt in said.items():
        [best, *_] = hits(repo, words)
        assert best["prompt"] == best["excerpt"] == prompt
    assert prompts(repo, "为什么网关超时要重试")[0] == prompts(repo, '"网关超时"')[0] == said["网关"]
    assert prompts(repo, "关网") == prompts(repo, '"超时网关"') == []


def test_talk_code_and_commit_messages_lead_to_the_turn_that_wrote(w):
    repo = w.repo()
    agent = repo.agent()
    turn(agent, "What is wrong with the nightly export?", reply="The warehouse throttles us at midnight.")
    agent.say("Then mend it")
    agent.write(repo.path / "export.py", "maxBackoffSeconds = 30\nGitHub = open_session_with_defaults()\n")
    agent.stop("It now waits, which spares the quota.")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Wait longer\n\nFinance complained.\n\nSigned-off-by: Dev <dev@example.com>")
    speakers = {
        "nightly": "person",
        "warehouse": "agent",
        "quota": "agent",
        "finance": "commit",
        **dict.fromkeys(["backoff", "max_backoff_seconds", "maxBackoffSeconds", "github", "openSession"], "code"),
    }
    for words, speaker in speakers.items():
        [hit] = hits(repo, words)
        assert (hit["prompt"], hit["speaker"], places(hit)) == ("Then mend it", speaker, [("export.py", 1, 2)]), words
    assert hits(repo, "signed") == []
    assert prompts(repo.refs_only(), "backoff finance") == ["Then mend it"]
    shown = repo.prov("search", "warehouse")
    assert "The warehouse throttles us at midnight." in shown and "export.py:1-2" in shown


def test_lines_are_followed_from_uncommitted_work_through_edits_and_renames(w):
    repo = w.repo()
    turn(repo.agent(), "Retry failed payments", "retry")
    [hit] = hits(repo, "payments")
    length = repo.read("retry.py").count("\n")
    assert (hit["commits"], hit["files"], places(hit)) == ([], ["retry.py"], [("retry.py", 1, length)])
    commit = repo.commit()
    repo.git("mv", "retry.py", "again.py")
    repo.commit()
    repo.write("again.py", "import time\n\n" + repo.read("again.py"))
    repo.commit()
    repo.git("mv", "again.py", "last.py")
    for _ in ("staged", "committed"):
        [hit] = hits(repo, "payments")
        assert (hit["commits"], hit["files"], places(hit)) == ([commit], ["retry.py"], [("last.py", 3, length + 2)])
        repo.commit("--allow-empty")
    repo.write("last.py", w.function("other"))  # it has the same common lines
    assert places(hits(repo, "payments")[0]) == []
    repo.git("rm", "-qf", "last.py")
    repo.commit()
    assert "Was in     retry.py" in repo.prov("search", "payments")


def test_only_a_search_builds_the_index_and_it_reads_only_what_has_changed(w):
    repo = worked(w, "Retry failed payments", "Sort the orders")
    repo.prov("log", "work0.py:1")
    assert not (repo.path / ".git/prov/search.db").exists()
    read = []
    hits(repo, "payments", announce=read.append)
    hits(repo, "payments", announce=read.append)
    turn(repo.agent(), "Refund payments", "refund")
    repo.commit()
    assert len(hits(repo, "payments", announce=read.append)) == 2
    assert read == [2, 1]


@pytest.mark.slow
def test_a_commit_that_comes_after_its_note_is_read_then(w):
    repo = w.team("--enable-push", "origin")
    mate = w.clone("mate")
    turn(repo.agent(), "Retry failed payments", "retry")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Placate finance")
    repo.git("push", "-q")
    repo.prov("push")
    mate.prov("fetch")
    assert (prompts(mate, "payments"), prompts(mate, "finance")) == (["Retry failed payments"], [])
    mate.git("pull", "-q")
    assert prompts(mate, "finance") == ["Retry failed payments"]


def test_a_common_word_still_helps_to_order_older_turns(w, monkeypatch):
    repo = worked(w, "Cache the ledger", "Print the ledger", "Cache the prices", "Cache the orders", "Cache the users")
    expected = prompts(repo, "cache ledger")[:2]
    monkeypatch.setattr("prov.query.search.ranking._MOST_MATCHES", 3)
    assert prompts(repo, "cache ledger")[:2] == expected == ["Cache the ledger", "Print the ledger"]
    assert prompts(repo, "cache", path="work0.py") == ["Cache the ledger"]


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:5000], lambda data: b""])
def test_a_damaged_search_index_is_made_anew(w, damage):
    repo = worked(w, "Retry failed payments")
    hits(repo, "payments")
    file = repo.path / ".git/prov/search.db"
    file.write_bytes(damage(file.read_bytes()))
    assert json.loads(repo.prov("search", "payments", "--json"))["hits"]


def test_a_read_only_repository_is_searched_in_memory(w, monkeypatch):
    repo = worked(w, "Retry failed payments")
    hits(repo, "payments")
    turn(repo.agent(), "Refund payments", "refund")
    repo.commit()
    repo.prov("settle")
    file = repo.path / ".git/prov/search.db"
    before = file.read_bytes()
    monkeypatch.setattr("prov.store.state.writable", lambda _: False)
    assert len(hits(repo, "payments")) == 2 and file.read_bytes() == before
    shutil.rmtree(file.parent)
    assert len(hits(repo, "payments")) == 2 and not file.parent.exists()


def test_a_turn_that_only_deleted_is_found_by_its_words_and_by_the_code(w):
    repo = w.repo()
    repo.write("cache.py", "import os\n\n\ndef remember_token(customer):\n    return os.environ[customer]\n")
    repo.commit()
    agent = repo.agent()
    agent.say("Drop that helper: it leaked between customers")
    agent.edit(repo.path / "cache.py", "def remember_token(customer):\n    return os.environ[customer]\n", "")
    agent.stop()

    def check(searched):
        for words in ("what leaked", "rememberToken"):
            [hit] = hits(searched, words)
            assert (hit["lines"], hit["removed"]) == ([], [{"path": "cache.py", "count": 2}])

    check(repo)
    repo.commit()
    check(repo)
    check(repo.refs_only())
    assert "Deleted    2 lines of cache.py" in repo.prov("search", "leaked")


@pytest.mark.slow
def test_a_hit_counts_only_what_is_deleted_and_counts_it_once(w):
    repo = w.repo()
    size = repo.source("price").count("\n")
    original = repo.read("app.py")
    agent = repo.agent()
    agent.say("Try it without the loader")
    agent.edit(repo.path / "app.py", repo.source("load"), "")
    agent.stop()
    repo.write("app.py", original)
    agent.say("Move the saver")
    agent.write(repo.path / "saver.py", repo.source("save"))
    agent.edit(repo.path / "app.py", repo.source("save"), "")
    agent.say("Drop the discounts")
    agent.write(repo.path / "app.py", "import warehouse_tariffs\n" + repo.source("load"))
    agent.stop()

    def check():
        assert [hit["removed"] for word in ("loader", "saver") for hit in hits(repo, word)] == [[], []]
        for words in ("discounts", '"def price"'):
            assert [hit["removed"] for hit in hits(repo, words)] == [[{"path": "app.py", "count": size}]]

    check()
    repo.commit()
    check()
    repo.git("checkout", "-qb", "release", "HEAD~")
    repo.commit("--allow-empty")
    repo.git("cherry-pick", "main")
    check()


def test_a_search_in_a_file_follows_its_renames(w):
    repo = worked(w, "Retry failed payments", "Sort the payments")
    repo.git("mv", "work0.py", "retry é.py")
    repo.commit()
    assert prompts(repo, "payments", path="retry é.py") == ["Retry failed payments"]
