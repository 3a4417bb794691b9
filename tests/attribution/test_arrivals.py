"""Stories of one file's versions. A letter stands for a long line of its own; anything else is a short line."""

from hypothesis import given, settings
from hypothesis import strategies as st

from prov.attribution.arrivals import arrivals
from prov.attribution.sightings import IN_GIT, Order, Sighting
from prov.match.outline import Outline


def outline_of(story):
    lines = [f"the_long_line_called_{word} = {word * 9}" if word.isalpha() else word for word in story.split()]
    return Outline.of("".join(line + "\n" for line in lines).encode())


def in_git(story, path="file"):
    return [Sighting(path, outline_of(story), IN_GIT, commit="commit")]


def turn(order, before, after, path="file"):
    first = Sighting(path, outline_of(before), Order(order))
    last = Sighting(path, outline_of(after), Order(order, 1), before=first)
    return [first, last]


def sources(story, versions, movable=lambda source, keys: keys):
    """For each line: g if git had it, t if a turn added it, and p if it came between turns."""
    file = Sighting("file", outline_of(story))
    found = arrivals(file, file.text.numbers, versions, movable)
    kinds = {row: "g" if each.version.commit else "t" if each.is_doubted else "p" for row, each in found.items()}
    return " ".join(kinds[row] for row in file.text.numbers)


def test_each_line_arrives_in_git_in_a_turn_or_between_turns():
    assert sources("a b c } d }", in_git("a") + turn(1, "a b", "a b c }")) == "g p t t p p"


def test_a_bracket_is_followed_though_it_has_lost_both_neighbours():
    versions = in_git("a } b") + turn(1, "a } b", "a c } b") + turn(2, "a c } d b", "a c } d b e")
    assert sources("a c } d b e", versions) == "g t g p g t"


def test_a_turns_bracket_stays_its_own_when_a_person_moves_the_block_to_another_file():
    versions = in_git("a b") + turn(1, "x", "x c } d", path="other")
    assert sources("a c } d b", versions) == "g t t t g"


def test_a_copy_from_another_file_is_new_work():
    versions = in_git("a b") + turn(1, "x", "x c } d", path="other")
    assert sources("a c } d b", versions, movable=lambda source, keys: set()) == "g p p p g"


def test_a_copy_from_the_same_file_is_new_work():
    versions = in_git("a b e f") + turn(1, "a b e f", "a c } d b e f")
    assert sources("a c } d b e c } d f", versions) == "g t t t g g p p p g"


def test_a_turns_lone_bracket_comes_back_from_a_stash():
    versions = in_git("a b c") + turn(1, "a b c", "a } b c") + turn(2, "a b c", "a b c d e")
    assert sources("a } b c d e", versions) == "g t g g t t"


def test_a_turns_lone_bracket_comes_back_beside_a_newer_line():
    versions = turn(1, "a b", "a } b") + turn(2, "a b", "a c b") + in_git("a b")
    assert sources("a c } b", versions) == "g t t g"


def test_a_turns_bracket_comes_back_from_a_stash_among_short_lines_that_a_newer_turn_has_added_to():
    versions = in_git("a ] #") + turn(1, "a ] #", "a ] } #") + turn(2, "a ] #", "a b } ] #")
    assert sources("a b } ] } #", versions) == "g t t g t g"


def test_a_moved_block_brings_a_turns_bracket_that_a_later_version_of_its_file_lacked():
    first = turn(1, "x c d", "x c d }", path="other")
    while_stashed = turn(2, "x c d", "y x c d", path="other")
    assert sources("a c d } b", in_git("a b") + in_git("x c d", path="other") + first + while_stashed) == "g g g t g"


def test_a_bracket_that_two_moves_have_left_behind_is_no_new_line():
    assert sources("c d e f b a } g", in_git("a c d } e f b g")) == "g g g g g g g g"


def test_a_line_is_the_first_turns_though_a_second_found_it_there():
    versions = in_git("a b") + turn(1, "a b", "a c d b") + turn(2, "a c d b", "a c d b e")
    assert sources("a c d b e", versions) == "g t t g t"


def test_a_repeated_long_line_comes_back_from_a_stash():
    versions = in_git("a b c") + turn(1, "a b c", "a b a c") + turn(2, "a b c", "a b c d e")
    assert sources("a b a c d e", versions) == "g g t g t t"


def test_a_statement_is_followed_when_a_formatter_wraps_it_in_brackets():
    before = Sighting("file", outline_of("a b"), Order(1))
    after = Sighting(
        "file", Outline.of(b"is_late = created + lifetime < now and not pinned\n"), Order(1, 1), before=before
    )
    file = Sighting("file", Outline.of(b"is_late = (\n  created + lifetime < now\n  and not pinned\n)\n"))
    assert {each.version for each in arrivals(file, [1, 2, 3, 4], [before, after], lambda *_: set()).values()} == {
        after
    }


def test_a_renamed_file_continues_its_old_one():
    assert sources("} a b c", in_git("} a b", path="old")) == "g g g p"


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 20)), max_size=6))
def test_functions_that_turns_and_people_add_in_any_order_are_told_apart(additions):
    blocks = [("a }", "g g"), ("b }", "g g")]
    versions = in_git("a } b }")
    for order, (by_turn, place) in enumerate(additions, 1):
        before = " ".join(text for text, _ in blocks)
        name = "cdefgh"[order - 1]
        blocks.insert(place % (len(blocks) + 1), (f"{name} }}", "t t" if by_turn else "p p"))
        if by_turn:
            versions += turn(order, before, " ".join(text for text, _ in blocks))
    assert sources(" ".join(text for text, _ in blocks), versions) == " ".join(kinds for _, kinds in blocks)
