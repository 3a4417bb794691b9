import histories
import pytest

pytestmark = pytest.mark.slow

# Each of these needs a rule that few histories do, such as for a rename, a merge's blame or a stale version.
RARE = [5033, 5046, 5105, 5106, 5121, 5214, 5245, 5340, 5387, 5484, 5527, 5985, 6469, 6535, 6570, 6757, 7259, 7389]
RARE += [8164, 8268, 8605, 8820, 8845, 10241, 11424, 11464, 12030, 20173, 20399]
CASES = [(seed, histories.COMMON) for seed in RARE] + [(seed, histories.LONG) for seed in (31, 63, 162)]


def played(folder, *args, **options):
    wrong, history, is_whole = histories.run(folder.resolve(), *args, **options)
    if not is_whole:
        pytest.skip("git merged the model differently, so this history proves nothing")
    return wrong, history


@pytest.mark.parametrize(("seed", "repeats"), CASES)
def test_a_rare_history_has_no_wrong_line(tmp_path, seed, repeats):
    wrong, history = played(tmp_path, seed, repeats, varied=False)
    assert not wrong, "\n".join(history.log)


@pytest.mark.parametrize("seed", range(24))
def test_a_random_history_has_no_wrong_line_and_keeps_people_human(tmp_path, seed):
    wrong, history = played(tmp_path, seed)
    assert not wrong, "\n".join(history.log)
    if not history.blinded:
        assert history.typed_and_human[False] <= history.untellable + 1


def test_lines_that_leave_a_file_and_come_back_before_any_note_are_no_persons(tmp_path):
    wrong, _ = played(tmp_path, 80922)
    assert not [each for each in wrong if each.writer == "an agent's" and each.said == histories.HUMAN]
