import histories
import pytest


@pytest.mark.parametrize("seed", range(25))
def test_random_history_has_no_wrong_line(tmp_path, seed):
    wrong, played, _ = histories.run(tmp_path.resolve(), seed)
    assert not wrong, "\n".join(played)
