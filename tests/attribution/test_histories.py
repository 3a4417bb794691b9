import histories
import pytest

pytestmark = pytest.mark.slow


def played(folder, seed):
    wrong, history, is_whole = histories.run(folder.resolve(), seed)
    if not is_whole:
        pytest.skip("git merged the model differently, so this history proves nothing")
    return wrong, history


@pytest.mark.parametrize("seed", range(24))
def test_a_random_history_has_no_wrong_line_and_keeps_people_human(tmp_path, seed):
    wrong, history = played(tmp_path, seed)
    assert not wrong, "\n".join(history.log)
    if not history.blinded:
        assert history.typed_and_human[False] <= history.untellable + 1


def test_lines_that_leave_a_file_and_come_back_before_any_note_are_no_persons(tmp_path):
    wrong, _ = played(tmp_path, 80922)
    assert not [each for each in wrong if each.writer == "an agent's" and each.said == histories.HUMAN]
