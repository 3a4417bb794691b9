"""The comment on a pull request, and what the client does when GitHub fails or asks it to slow down."""

import time

import ci
import pytest
from ci import Failure

from prov.errors import ProvError
from prov.review.github import PullRequestApi, merged_from_forks
from prov.review.markdown import MARK

SECONDARY = "You have exceeded a secondary rate limit"
NOON = {"Date": "Thu, 01 Jan 2026 12:00:00 GMT"}


def spent(seconds_after_noon):
    return NOON | {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(1767268800 + seconds_after_noon)}


@pytest.fixture
def api(monkeypatch):
    """A pull request that has 230 comments by people, one of which imitates prov's. Pauses are only written down."""
    with ci.serving(ci.github) as server:
        server.comments += [{"id": n, "user": {"login": "someone"}, "body": "Looks good"} for n in range(230)]
        server.comments[3]["body"] = MARK
        server.pauses = []
        monkeypatch.setattr(time, "sleep", server.pauses.append)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        monkeypatch.setenv("GITHUB_REPOSITORY", "acme/shop")
        monkeypatch.setenv("GITHUB_TOKEN", "dummy-write")
        yield server


def comment(text="One", number=7, create=True):
    return PullRequestApi(number).comment(MARK + text, create)


def test_one_comment_is_posted_and_then_updated(api):
    outcomes = [comment(create=False), comment(), comment(), comment("Two")]
    assert outcomes == ["skipped", "created", "unchanged", "updated"]
    assert [each["body"] for each in api.comments if MARK in each["body"]] == [MARK, MARK + "Two"]


@pytest.mark.parametrize(
    ("token", "number", "said"),
    [
        ("dummy-read", 7, "pull-requests: write"),
        ("other-token", 7, "check GITHUB_TOKEN"),
        ("", 7, "needs GITHUB_TOKEN"),
        ("dummy-write", 8, "number"),
    ],
)
def test_a_refusal_is_explained_and_not_tried_again(api, monkeypatch, token, number, said):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    with pytest.raises(ProvError, match=said) as error:
        comment(number=number)
    assert not api.pauses and len(api.comments) == 230 and not (token and token in str(error.value))


@pytest.mark.parametrize(
    ("failures", "pauses"),
    [
        ([Failure("POST", 502, takes_effect=True)], [1]),
        ([Failure("GET", 500)] * 2, [1, 2]),
        ([Failure("GET", 503, headers={"Retry-After": "9"})], [9]),
        ([Failure("POST", 403, headers={"Retry-After": "45"}, message=SECONDARY)], [45]),
        ([Failure("POST", 429, headers={"Retry-After": "7"})], [7]),
        ([Failure("GET", 403, headers=spent(90))], [91]),
        ([Failure("GET", 429, headers=spent(90) | {"Retry-After": "5"})], [91]),
        ([Failure("GET", 403, headers=spent(-30))], [1]),
        ([Failure("POST", 403, headers=spent(3000) | {"X-RateLimit-Remaining": "14"}, message=SECONDARY)], [60]),
        ([Failure("POST", 403, message=SECONDARY)] * 2, [60, 120]),
        ([Failure("POST", 429, headers={"Retry-After": "soon"})], [60]),
        ([Failure("GET", 403, headers={"Retry-After": "3"}, path="/user")], [3]),
    ],
)
def test_it_waits_as_github_asks_and_never_posts_twice(api, failures, pauses):
    api.failures += failures
    comment()
    assert api.pauses == pauses and len(api.comments) == 231


@pytest.mark.parametrize(
    ("failures", "pauses", "said"),
    [
        ([Failure("GET", 500)] * 3, [1, 2], "try again later"),
        ([Failure("GET", 403, message=SECONDARY)] * 3, [60, 120], "rate limit.*try again later"),
        ([Failure("GET", 403, headers=spent(1799))], [], "try again in 30 min"),
        ([Failure("GET", 429, headers={"Retry-After": "200"})] * 2, [200], "try again in 4 min"),
    ],
)
def test_it_gives_up_rather_than_ask_too_soon(api, failures, pauses, said):
    api.failures += failures
    with pytest.raises(ProvError, match=said):
        comment()
    assert api.pauses == pauses and len(api.seen) == len(failures)


def test_merged_forks_are_found_among_other_pull_requests(api):
    api.pulls += [ci.pull_request("a", "b", merged_ago=1, number=100 + n) for n in range(120)]
    api.pulls += [ci.pull_request("a", "b", "/fork", merged_ago=9000, number=300 + n) for n in range(300)]
    api.pulls += [ci.pull_request("a", "b", "/fork", ago, number) for number, ago in ((1, 60), (2, None), (3, 60))]
    api.pulls[-1]["head"]["repo"] = None  # it has been deleted
    api.failures.append(Failure("GET", 429, headers={"Retry-After": "2"}))
    assert merged_from_forks("main", since=time.time() - 3600) == [(1, "file:///fork", "a", "b")]
    assert api.pauses == [2] and len(api.seen) == 3
