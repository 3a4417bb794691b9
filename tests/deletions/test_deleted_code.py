"""What `prov log`, `show` and `pr` say of code that is gone."""

import json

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
