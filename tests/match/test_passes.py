"""One small story for each rule of the matcher. A text is written as its lines with `|` between them."""

from prov.match.alignment import Anchoring
from prov.match.diff import between
from prov.match.follow import against_parents, follow
from prov.model import ALTERED

LONG = {
    "OPEN": "connection = open_the_database(settings.address)",
    "READ": "customers = connection.read_all_rows('customers')",
    "SORT": "ranking = sorted(customers, key=lifetime_revenue)",
    "MAIL": "send_the_newsletter(to=ranking[:100], draft=False)",
    "WAIT": "wait_until_the_queue_is_empty(timeout_seconds=600)",
    "SHUT": "connection.close_and_release_every_lock(force=True)",
}
NEW = None


def data(lines):
    return "".join(LONG.get(line.strip(), line.strip()) + "\n" for line in lines.split("|")).encode()


def change(old, new):
    diff = between("file", data(old), data(new))
    return diff, follow([diff])[0]


def sources(old, new):
    """For each new line, the number of the old line that it comes from."""
    diff, line_map = change(old, new)
    numbers = diff.old_numbers(new.count("|") + 1)
    for number, before in line_map.predecessors.items():
        numbers[number] = before.line if before else NEW
    return numbers[1:]


def test_sorted_imports_are_not_new():
    old = "import sys | import re | import os | OPEN"
    assert sources(old, "import os | import re | import sys | OPEN") == [3, 2, 1, 4]


def test_a_bracket_stays_while_the_lines_around_it_move():
    assert sources("} | OPEN | READ | SORT", "SORT | } | READ | OPEN") == [4, 1, 3, 2]


def test_a_bracket_trades_places_with_a_short_block():
    assert sources("OPEN | READ | SORT | } | SHUT", "OPEN | } | READ | SORT | SHUT") == [1, 4, 2, 3, 5]


def test_in_a_moved_block_a_bracket_stays_though_lines_are_added_on_both_its_sides():
    old = "OPEN | } | READ | SORT | MAIL | WAIT | SHUT"
    new = "SORT | MAIL | WAIT | SHUT | OPEN | x = 1 | } | y = 2 | READ"
    assert sources(old, new) == [4, 5, 6, 7, 1, NEW, 2, NEW, 3]


def test_at_the_end_of_a_moved_block_a_bracket_stays_though_a_line_is_added_before_it():
    assert sources("OPEN | } | READ | SORT | MAIL", "READ | SORT | MAIL | OPEN | x = 1 | }") == [3, 4, 5, 1, NEW, 2]


def test_a_bracket_stays_between_two_replaced_lines():
    old = "OPEN | a = 1 | } | b = 2 | READ | SORT | MAIL | WAIT | SHUT"
    new = "SORT | MAIL | WAIT | SHUT | OPEN | go() | } | stop() | READ"
    assert sources(old, new) == [6, 7, 8, 9, 1, NEW, 3, NEW, 5]


def test_of_two_brackets_in_the_place_of_one_the_new_one_is_where_blame_puts_it():
    assert sources("OPEN | a = 1 | } | b = 2 | SHUT", "OPEN | } | } | SHUT") == [1, 3, NEW, 5]


def test_of_two_equal_lines_the_one_that_git_keeps_is_kept():
    assert sources("OPEN | } | } | SHUT", "OPEN | x = 1 | } | y = 2 | SHUT") == [1, NEW, 2, NEW, 4]


def test_a_short_line_is_altered_if_it_stands_in_the_old_ones_place():
    assert sources("OPEN | retries = 3 | SHUT", "OPEN | retries = 5 | SHUT") == [1, 2, 3]


def test_a_line_is_known_after_its_longest_name_is_renamed():
    old = "OPEN | total = add(price, the_surcharge_for_shipping_abroad) | SHUT"
    assert sources(old, "OPEN | total = add(price, fee) | SHUT") == [1, 2, 3]


def test_of_a_line_that_is_wrapped_and_altered_only_the_altered_part_is_new_work():
    old = "OPEN | send_the_newsletter(subscribers, template_name, timeout_seconds=30) | SHUT"
    new = "OPEN | send_the_newsletter( | subscribers, | template_name, | timeout_seconds=60) | SHUT"
    _, line_map = change(old, new)
    assert sources(old, new) == [1, 2, 2, 2, 2, 3]
    assert line_map.written() == {5}
    assert line_map.predecessors[5].kind == ALTERED


def test_a_tiny_file_is_followed_through_a_rename():
    imports = data("import os | import re")
    _, line_map = follow([between("old", imports, b""), between("new", b"", imports + data("OPEN"))])
    assert line_map.written() == {3}


def test_a_merge_takes_a_bracket_from_the_parent_that_has_it_in_its_place():
    merged = "OPEN | MAIL | } | WAIT | SHUT"
    ours = change("OPEN | READ | } | SORT | SHUT", merged)
    theirs = change(merged, merged)
    assert ours[1].weak[3].anchoring == Anchoring.NONE
    assert against_parents([ours, theirs]).predecessors[3].parent == 1


def closing_brackets(old, new):
    """The old line of each new `}`. Here a dot stands for a level of indentation."""
    texts = []
    for story in (old, new):
        lines = [(line.count("."), line.strip(" .")) for line in story.split("|")]
        texts.append("".join("\t" * depth + LONG.get(name, name) + "\n" for depth, name in lines).encode())
    diff = between("file", *texts)
    numbers = diff.old_numbers(new.count("|") + 1)
    for number, before in follow([diff])[0].predecessors.items():
        numbers[number] = before.line if before else NEW
    return [numbers[number] for number, line in enumerate(new.split("|"), 1) if "}" in line]


def test_a_function_keeps_its_bracket_when_its_last_statement_is_wrapped_in_a_block():
    assert closing_brackets("OPEN | .READ | } | SHUT", "OPEN | .WAIT | ..READ | .} | .MAIL | } | SHUT") == [NEW, 3]


def test_an_indented_block_takes_its_bracket_along():
    assert closing_brackets("OPEN | .READ | } | SHUT", "WAIT | .OPEN | ..READ | .} | } | SHUT") == [3, NEW]
