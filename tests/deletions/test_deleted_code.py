"""What `prov log`, `show` and `pr` say of code that is gone."""

import json

import pytest
from test_removals import WHY, agent_deletes, agent_runs, deleted, person_deletes, who


def screen(repo, *args):
    return " ".join(repo.prov("log", *args).split())


def test_removals_are_listed_newest_first_through_a_rename(w):
    r = w.repo()
    agent_deletes(r)
    r.commit()
    r.git("mv", "app.py", "main.py")
    r.commit()
    person_deletes(r, "load", "main.py")
    r.commit("-m", "The cache loads it now.")
    by_person, by_agent = deleted(r, "main.py")
    assert (by_person["origin"], by_person["commit_message"]) == (None, "Change\n\nThe cache loads it now.")
    assert (by_agent["path"], by_agent["origin"]["prompt"]) == ("app.py", WHY)
    shown = screen(r, "main.py", "--deleted")
    assert shown.index("no record") < shown.index("The cache loads it now.") < shown.index("def price(")
    assert WHY in shown
    assert deleted(r, "main.py", "DEF PRICE") == [by_agent]
    assert screen(r, "main.py", "--deleted", "tariff") == "No line with 'tariff' has been deleted from main.py."
    assert deleted(r, "main.py", "--rev", "HEAD~") == [by_agent]


@pytest.mark.slow
def test_a_symbol_or_a_file_that_is_gone_says_why(w):
    r = w.repo()
    agent_deletes(r)
    assert WHY in screen(r, "app.py::price")
    r.commit()
    [found] = json.loads(r.prov("log", "app.py::price", "--json"))["removals"]
    assert (found["ranges"], found["origin"]["prompt"]) == ([[10, 16]], WHY)
    agent_runs(r, "git rm -q app.py", "Drop the app")
    assert "Drop the app" in screen(r, "app.py") and "not committed yet" in screen(r, "app.py")
    r.commit()
    assert "Drop the app" in screen(r, "app.py:3") and "Drop the app" in screen(r, "app.py::save")
    assert WHY in screen(r, "app.py::price")


def test_what_never_was_is_still_an_error(w):
    r = w.repo()
    agent_deletes(r)
    r.commit()
    for args, status, message in [
        (["nothing.py"], 1, "there is no file nothing.py"),
        (["nothing.py", "--deleted"], 1, "there is no file nothing.py"),
        (["app.py::pri"], 1, "does not define pri"),
        (["app.py:3", "--deleted"], 1, "takes a whole file"),
        ([".", "--deleted"], 1, "folder"),
        (["app.py", "price"], 2, "goes with --deleted"),
    ]:
        done = r.run("prov", "log", *args, check=False)
        assert (done.returncode, message in done.stderr) == (status, True), (args, done.stderr)


def test_history_shows_that_a_line_was_once_deleted(w):
    r = w.repo()
    agent_deletes(r)
    r.commit()
    r.git("revert", "--no-edit", "HEAD")
    [line] = json.loads(r.prov("log", "app.py:11", "--history", "--json"))["lines"]
    assert [version["what"] for version in line["history"]] == ["wrote", "deleted"]
    assert line["history"][1]["origin"]["prompt"] == WHY
    assert "claude-code deleted 9 lines here" in screen(r, "app.py:11", "--history")


def test_history_shows_what_a_line_took_the_place_of(w):
    r = w.repo()
    old = r.source("price").split("\n")[1]
    a = r.agent()
    a.say("Log it instead")
    a.edit(r.path / "app.py", old, "    telemetry.emit(PricingEvent())")
    a.stop()
    r.commit()
    [line] = json.loads(r.prov("log", "app.py:11", "--history", "--json"))["lines"]
    assert [(version["what"], version["text"]) for version in line["history"]][1:] == [("deleted", old)]


@pytest.mark.slow
def test_a_pull_request_lists_only_what_its_base_loses(w):
    r = w.repo()
    r.git("switch", "-qc", "topic")
    agent = r.agent().adds("draft")
    r.commit()
    agent_deletes(r, "draft", "Drop the draft", agent=agent)
    r.commit()
    agent_deletes(r, agent=agent)
    r.commit()
    assert who(r, "draft") == ["Drop the draft"]
    assert [each["origin"]["prompt"] for each in json.loads(r.prov("pr", "main..HEAD", "--json"))["removals"]] == [WHY]


def test_a_gone_folder_or_binary_file_is_not_said_to_have_moved(w):
    r = w.repo()
    r.write("old/report.py", w.function("report"))
    r.write("logo.png", "\0\1picture")
    r.commit()
    agent_runs(r, "git rm -qr old logo.png")
    commit = r.commit()
    for args, message in [
        (["old"], "old was a folder; name a file in it, such as old/report.py"),
        (["old", "--deleted"], "old was a folder"),
        (["logo.png"], f"commit {commit[:8]} deleted it"),
    ]:
        assert message in r.run("prov", "log", *args, check=False).stderr


@pytest.mark.slow
def test_a_long_deletion_opens_at_the_sought_text_and_full_cuts_nothing(w):
    r = w.repo()
    r.write("big.py", "".join(f"setting_{number} = load({number})\n" for number in range(400)))
    r.commit()
    agent_runs(r, "git rm -q big.py")
    r.commit()
    assert "351 │ setting_350" in screen(r, "big.py", "--deleted", "load(350)")
    assert "setting_399" in screen(r, "big.py", "--full") and "setting_399" in screen(
        r, "big.py", "--deleted", "--full"
    )
    assert len(deleted(r, "big.py", "load(350)")[0]["text"]) == 200


def test_an_agent_reads_commit_subjects_redacted(w):
    r = w.repo()
    r.write(".provignore", "Initech\n")
    agent_deletes(r)
    r.agent().adds("retry", file="retry.py")
    r.git("add", "-A")
    r.git("commit", "-qm", "Work for Initech")
    for args in (["retry.py:1"], ["app.py", "--deleted"]):
        assert "Work for [REDACTED:custom]" in r.run("prov", "log", *args, CLAUDECODE="1").stdout
