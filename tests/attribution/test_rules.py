"""One small story for each rule of trust and resolution, with no repository.

A text is written as its lines with commas between them. `a:LINE` is a line that the call `a` wrote.
"""

import pytest

from prov.attribution.candidates import Candidate
from prov.attribution.claims import best_claims
from prov.attribution.resolve import resolve
from prov.attribution.rules import Rule, Trace
from prov.match.diff import between
from prov.match.follow import follow
from prov.match.text import Text
from prov.model import UNKNOWN, Origin

LONG = {
    "OPEN": "connection = open_the_database(settings.address)",
    "READ": "customers = connection.read_all_rows('customers')",
    "SORT": "ranking = sorted(customers, key=lifetime_revenue)",
    "MAIL": "send_the_newsletter(to=ranking[:100], draft=False)",
    "WAIT": "wait_until_the_queue_is_empty(timeout_seconds=600)",
    "SHUT": "connection.close_and_release_every_lock(force=True)",
    "NOTE": "audit_log.append(f'finished at {current_time()}')",
}


def data(lines):
    """From lines with commas between them, in which each word of `LONG` stands for its line."""
    return "".join(LONG.get(line.strip(), line.strip()) + "\n" for line in lines.split(",")).encode()


def candidate(lines, **trust):
    parts = [line.strip().rpartition(":") for line in lines.split(",")]
    origins = {number: Origin(call) for number, (call, _, _) in enumerate(parts, 1) if call}
    return Candidate(Text.of(data(",".join(line for _, _, line in parts))), origins, **trust)


def weighed(lines, number, *candidates, added=None):
    """The rule that each candidate's claim on a line meets, and the call that the line then gets."""
    trace = Trace(number)
    claim = best_claims(Text.of(data(lines)), added or {number}, candidates, trace=trace).get(number)
    return [finding.rule for finding in trace.findings], claim and claim.origin and claim.origin.call


def decided(old, new, *candidates):
    """By line number, the rule and the call."""
    (line_map,) = follow([between("file", data(old), data(new))])
    verdicts = resolve(line_map, lambda: Text.of(data(new)), [lambda text, wanted: candidates])
    return {number: (rule, getattr(answer, "call", None)) for number, (answer, rule) in verdicts.items()}


def test_a_calls_distinctive_line_is_its_own():
    assert weighed("OPEN, READ, SHUT", 2, candidate("OPEN, a:READ, SHUT")) == ([Rule.CALL_SURVIVES], "a")


def test_a_line_that_was_there_before_the_call_is_not():
    assert weighed("OPEN, READ, SHUT", 1, candidate("OPEN, a:READ, SHUT")) == ([Rule.OLDER_THAN_CALLS], None)


def test_a_version_without_the_line_claims_nothing():
    assert weighed("OPEN, MAIL, SHUT", 2, candidate("OPEN, a:READ, SHUT")) == ([Rule.NO_MATCH], None)


def test_one_long_line_shows_a_call_to_be_here_though_most_of_it_is_gone():
    recorded = candidate("OPEN, a:READ, a:SORT, a:MAIL, a:WAIT, SHUT")
    assert weighed("OPEN, NOTE, SORT, x = 1, SHUT", 3, recorded, added={2, 3, 4}) == ([Rule.CALL_SURVIVES], "a")


def test_a_call_that_wrote_one_short_line_keeps_it_though_a_person_types_beside_it():
    recorded = candidate("OPEN, a:import os, SHUT")
    assert weighed("OPEN, import os, NOTE, SHUT", 2, recorded, added={2, 3}) == ([Rule.CALL_SURVIVES], "a")


def test_a_licence_that_any_file_starts_with_does_not_show_a_call_to_be_here():
    recorded = candidate("a:# Licensed under the Apache License 2.0, a:READ, a:SORT, a:MAIL")
    assert weighed("# Licensed under the Apache License 2.0, NOTE", 1, recorded, added={1, 2}) == ([Rule.CHANCE], None)


STEPS = ", ".join(f"run_step_number_{number}_of_the_nightly_import_job()" for number in range(20))
LOG = "logger = logging.getLogger(__name__)"


def test_a_line_that_anyone_writes_is_not_the_calls_far_from_where_the_call_put_it():
    recorded = candidate(f"OPEN, a:READ, a:{LOG}, a:SORT, {STEPS}, SHUT")
    assert weighed(f"OPEN, {STEPS}, {LOG}, SHUT", 22, recorded) == ([Rule.CHANCE], None)


def test_it_is_the_calls_near_there_though_both_its_neighbours_are_replaced():
    recorded = candidate(f"OPEN, a:READ, a:{LOG}, a:SORT, {STEPS}, SHUT")
    found = weighed(f"OPEN, MAIL, {LOG}, WAIT, {STEPS}, SHUT", 3, recorded, added={2, 3, 4})
    assert found == ([Rule.CALL_SURVIVES], "a")


def test_one_small_hunk_of_a_discarded_call_survives_whole():
    recorded = candidate("OPEN, a:import requests, SHUT, a:READ, a:SORT, a:MAIL, NOTE")
    assert weighed("OPEN, import requests, SHUT, NOTE", 2, recorded) == ([Rule.RUN_SURVIVES], "a")


def test_a_bracket_is_the_calls_only_just_where_it_put_it():
    recorded = candidate("OPEN, a:}, SHUT, a:READ, a:SORT, NOTE")
    assert weighed("OPEN, }, SHUT, NOTE", 2, recorded) == ([Rule.CHANCE], None)
    recorded = candidate("OPEN, a:READ, a:SORT, a:}, SHUT")
    assert weighed("OPEN, }, SHUT", 2, recorded) == ([Rule.IN_PLACE], "a")


def test_a_moved_block_brings_another_calls_bracket_along():
    elsewhere = candidate("a:READ, b:}, a:SORT, NOTE, b:WAIT, b:MAIL", same_file=False, is_partial=True)
    assert weighed("OPEN, READ, }, SORT, SHUT", 3, elsewhere, added={2, 3, 4}) == ([Rule.CAME_WITH_BLOCK], "b")


def test_one_line_of_an_abandoned_commit_proves_nothing():
    abandoned = candidate("OPEN, a:import requests, a:READ, a:SORT, a:MAIL, SHUT", maybe_abandoned={"a": "commit"})
    assert weighed("OPEN, import requests, NOTE, SHUT", 2, abandoned, added={2, 3}) == ([Rule.ABANDONED], None)


def test_most_of_it_does():
    abandoned = candidate("OPEN, a:import requests, a:READ, a:SORT, a:MAIL, SHUT", maybe_abandoned={"a": "commit"})
    found = weighed("OPEN, import requests, READ, SORT, SHUT", 2, abandoned, added={2, 3, 4})
    assert found == ([Rule.CALL_SURVIVES], "a")


def test_so_does_a_small_part_of_it_that_is_all_that_a_change_adds():
    abandoned = candidate("OPEN, a:READ, a:SORT, a:MAIL, a:WAIT, a:NOTE, SHUT", maybe_abandoned={"a": "commit"})
    assert weighed("OPEN, READ, SORT, SHUT", 2, abandoned, added={2, 3}) == ([Rule.IN_PLACE], "a")


def test_its_lines_that_were_here_already_do_not_vouch_for_one_more():
    abandoned = candidate("a:READ, a:SORT, OPEN, a:import requests, a:MAIL, a:WAIT, SHUT", maybe_abandoned={"a": "c"})
    found = weighed("READ, SORT, OPEN, import requests, NOTE, SHUT", 4, abandoned, added={4, 5})
    assert found == ([Rule.ABANDONED], None)


def test_a_second_copy_of_a_committed_line_is_new_work():
    committed = candidate("OPEN, a:READ, SORT, MAIL, SHUT", maybe_abandoned={"a": "commit"})
    assert weighed("OPEN, READ, SORT, MAIL, SHUT, WAIT, READ", 2, committed) == ([Rule.COPY], None)


def test_two_unlinked_notes_that_fit_alike_give_the_line_to_neither():
    notes = [candidate(f"OPEN, {call}:READ, SHUT", is_unlinked=True, is_partial=True) for call in "ab"]
    claim = best_claims(Text.of(data("OPEN, READ, SHUT")), {2}, notes)[2]
    assert (claim.rule, claim.origin) == (Rule.RIVALS, UNKNOWN)


def test_an_older_version_may_not_claim_a_bracket_that_has_no_anchor():
    nearest = candidate("OPEN, NOTE, WAIT, SHUT")
    older = candidate("OPEN, READ, a:}, SORT, SHUT", expected={"a"})
    assert weighed("OPEN, NOTE, }, WAIT, SHUT", 3, nearest, older) == ([Rule.NO_MATCH, Rule.UNANCHORED], None)


def test_a_notes_bracket_must_come_with_another_of_its_lines():
    note = candidate("OPEN, a:}, READ, SHUT", is_unlinked=True, expected={"a"})
    assert weighed("OPEN, }, NOTE, SHUT", 2, note, added={2, 3}) == ([Rule.CAME_ALONE], None)


def test_a_calls_only_bracket_cannot_be_in_two_places():
    nearest = candidate("OPEN, NOTE, READ, a:}, WAIT, SHUT", expected={"a"})
    older = candidate("OPEN, a:}, SORT, MAIL, SHUT", expected={"a"})
    found = weighed("OPEN, }, NOTE, READ, }, WAIT, SHUT", 2, nearest, older)
    assert found == ([Rule.NO_MATCH, Rule.FOUND_ELSEWHERE], None)


@pytest.mark.parametrize(
    ("new", "rule"),
    [
        ("OPEN, SORT, MAIL, WAIT", Rule.MOVED),
        ("OPEN, SORT, MAIL, wait_until_the_queue_is_empty( timeout_seconds = 600 )", Rule.REFORMATTED),
    ],
)
def test_moving_is_not_writing_though_a_call_has_the_text(new, rule):
    assert decided("OPEN, WAIT, SORT, MAIL", new, candidate("OPEN, SORT, MAIL, a:WAIT"))[4] == (rule, None)


def test_a_line_that_nothing_holds_is_altered_or_new():
    found = decided("OPEN, READ, SHUT", "OPEN, customers = connection.read_all_rows('people'), SHUT, NOTE")
    assert found == {2: (Rule.ALTERED, None), 4: (Rule.NO_RECORD, None)}


def test_a_calls_line_that_was_altered_before_its_commit():
    new = "OPEN, SORT, customers = connection.read_all_rows('people'), SHUT"
    assert decided("OPEN, SHUT", new, candidate("OPEN, a:SORT, a:READ, SHUT"))[3] == (Rule.ALTERED_RECORD, "a")


def test_a_run_follows_git_where_either_end_could_be_the_new_bracket():
    found = decided("OPEN, }, SHUT", "OPEN, }, READ, }, SHUT", candidate("OPEN, a:}, a:READ, }, SHUT"))
    assert found == {3: (Rule.CALL_SURVIVES, "a"), 4: (Rule.SLID, "a")}


def test_a_record_overrules_a_bracket_that_the_diff_paired_by_chance():
    recorded = candidate("OPEN, a:MAIL, a:}, a:WAIT, SHUT")
    assert decided("OPEN, READ, }, SORT, SHUT", "OPEN, MAIL, }, WAIT, SHUT", recorded)[3] == (Rule.OVERRULED, "a")


def test_a_call_that_wrote_none_of_a_changes_lines_does_not_get_an_unchanged_one():
    other_work = candidate("OPEN, a:}, SHUT")
    assert decided("OPEN, }, READ, SHUT", "OPEN, }, SHUT", other_work) == {}


def test_the_old_bracket_goes_to_the_equal_line_when_a_record_takes_the_one_that_the_diff_paired():
    found = decided("OPEN, READ, }", "OPEN, READ, }, }", candidate("OPEN, READ, a:}, }", is_later=True))
    assert found == {3: (Rule.OVERRULED, "a"), 4: (Rule.HANDED_ON, None)}


def test_where_a_person_deletes_one_of_two_brackets_the_one_that_continues_a_calls_run_is_left():
    recorded = candidate("OPEN, READ, a:SORT, a:}, a:break, }")
    assert decided("OPEN, READ, }", "OPEN, READ, SORT, }", recorded)[4] == (Rule.OVERRULED, "a")
