"""Which earlier words a prompt's context may quote."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prov.privacy import approval, context
from prov.privacy.context import Exchange
from prov.privacy.topic import ChangedCode

CHANGE = ChangedCode(["billing/client.py"], lambda: "def retry(call):\n    sleep(backoff_seconds)")
PROPOSAL = Exchange("Payments fail when the gateway is slow. Ideas?", "1. Retry\n2. Log it\n3. Wait\n\nShall I?")
CHATS = [
    Exchange("Draft a letter to my landlord", "Dear Ms Ash, the mould has returned."),
    Exchange("Draft a letter to my landlord", "Dear Ms Ash, the mould has returned.\n\nWant me to make it firmer?"),
    Exchange("Write a resignation letter", "I enjoyed building the API and its retry logic. Shall I shorten it?"),
    Exchange("My landlord ignores the bed bugs", "1. Take photos\n2. Call him\n3. Withhold rent\n\nWant more ideas?"),
    Exchange("Was hilft gegen Migräne?", "Ich würde zum Arzt gehen. Soll ich Fragen vorbereiten?"),
    Exchange("帮我给房东写点东西", "房东您好。要我改得更正式吗?"),
    Exchange("How do I query my payslips in SQL?", "Use `SELECT * FROM payslips`."),
    Exchange("How do I query my payslips in SQL?", "Read the `payslips` table. Want an example?"),
]
APPROVALS = [
    *("yes", "Yes, please!", "ok", "go ahead", "continue", "do 1 and 3", "option 2", "👍", "sounds good, do it"),
    *(
        "ja, mach das",
        "oui, vas-y",
        "sí, hazlo",
        "да, давай",
        "好的",
        "好的\uff0c就这样做吧",
        "はい、お願いします",
        "네",
    ),
    "yes, but wait longer between attempts",
]
REQUESTS = [
    *("fix the typo", "ok, now fix the typo", "corrige la faute", "Tippfehler korrigieren", "run the tests", "no"),
    *("修复拼写错误", "请给支付客户端增加重试逻辑", "誤字を直して", "오타 수정", "แก้คำผิด", "исправь опечатку"),
    *("si el archivo no existe, créalo", "3 tests fail", "First, fix the typo", "/review", "", "???"),
]


def composed(prompt, *earlier, expansion="", steered=False):
    return context.compose(prompt, expansion, earlier, CHANGE, steered)


@pytest.mark.parametrize("prompt", REQUESTS)
def test_a_prompt_that_stands_by_itself_gets_none(prompt):
    for earlier in (PROPOSAL, *CHATS):
        assert composed(prompt, earlier) == ""


@pytest.mark.parametrize("prompt", APPROVALS)
def test_an_approval_gets_its_proposal_and_request_and_nothing_older(prompt):
    expected = f"The request: {PROPOSAL.prompt}\n\nThe agent proposed: {PROPOSAL.reply}"
    assert composed(prompt, PROPOSAL, *CHATS) == expected


@pytest.mark.parametrize("prompt", APPROVALS)
def test_an_approval_after_unrelated_chat_gets_none(prompt):
    for chat in CHATS:
        assert composed(prompt, chat, PROPOSAL) == ""


def test_a_proposal_in_another_language_than_the_code_is_still_one():
    talk = Exchange("支付网关经常超时", "我建议重试三次。要我改吗?")
    assert talk.prompt in composed("好的", talk)
    assert composed("好的", talk, steered=True) == "", "the change may be for what the person added"


def test_a_run_of_approvals_leads_back_only_to_a_request_about_the_change():
    more = Exchange("yes", "Done. Shall I raise `backoff_seconds` too?")
    assert PROPOSAL.prompt in composed("yes", more, PROPOSAL)
    assert composed("yes", more, CHATS[1]) == f"The agent proposed: {more.reply}"


@pytest.mark.parametrize("chat", [CHATS[0], Exchange("Is this mole dangerous?", "See a doctor about it soon. " * 9)])
def test_of_a_reply_about_two_things_only_the_proposal_is_quoted(chat):
    offer = "Shall I also fix client.py?"
    assert composed("yes", chat._replace(reply=f"{chat.reply}\n\n{offer}")) == f"The agent proposed: {offer}"


def test_a_long_list_keeps_the_chosen_items():
    items = "\n".join(f"{number}. Retry step{number}. " + "It is a small change. " * 30 for number in range(1, 8))
    found = composed("do 1 and 4-5", Exchange("Review the client", items))
    assert [number for number in range(1, 8) if f"step{number}" in found] == [1, 4, 5]


def test_plans_and_commands_keep_only_their_own_text():
    for chat in CHATS:
        assert composed("Implement the following plan:\n\n# Plan: Retry calls\n1. Loop", chat) == "Plan: Retry calls"
        assert composed("/fix", chat, expansion="Fix the build") == "The command says: Fix the build"


def test_a_stored_context_keeps_what_the_rule_would_give():
    def checked(prompt, request, reply, own=""):
        stored = f"{own}Earlier request: {request}\n\nThe agent had said: {reply}"
        return context.checked(stored, prompt, ChangedCode(["retry.py"]))

    asked, offer = "Payments fail when the gateway times out", "I would retry three times. Shall I?"
    assert checked("yes", asked, offer) == f"The request: {asked}\n\nThe agent proposed: {offer}"
    assert checked("fix the typo", asked, offer) == ""
    assert checked("/fix", asked, offer, own="The command says: Fix\n\n") == "The command says: Fix"
    for chat in CHATS:
        assert checked("yes", chat.prompt, chat.reply) == ""
        later = "Fixed. Shall I add retry.py?"
        assert checked("yes", chat.prompt, later) == f"The agent proposed: {later}"


WORDS = st.lists(st.sampled_from([*sorted(approval.VOCABULARY), "1.", "?", "\n\n", "retry", "`x`"]) | st.text())


@settings(max_examples=100, derandomize=True)
@given(WORDS.map(" ".join), WORDS.map(" ".join), WORDS.map(" ".join))
def test_checking_never_changes_what_the_rule_made(prompt, request, reply):
    made = composed(prompt, Exchange(request, reply))
    assert context.checked(made, prompt, ChangedCode([])) == made
