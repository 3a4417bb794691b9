from collections import Counter

import histories
import pytest

# Each of these needs a rule that few histories do, such as for a rename, a merge's blame or a stale version.
RARE = [5033, 5046, 5105, 5106, 5121, 5214, 5245, 5340, 5387, 5484, 5527, 5985, 6469, 6535, 6570, 6757, 7259, 7389]
RARE += [8164, 8268, 8605, 8820, 8845, 10241, 11424, 11464, 12030, 20173, 20399]
CASES = [(seed, histories.COMMON) for seed in RARE] + [(seed, histories.LONG) for seed in (31, 63, 162)]


@pytest.mark.parametrize(("seed", "repeats"), CASES)
def test_a_rare_history_has_no_wrong_line(tmp_path, seed, repeats):
    wrong, history, _ = histories.run(tmp_path.resolve(), seed, repeats, varied=False)
    assert not wrong, "\n".join(history.log)


@pytest.mark.parametrize("first", range(0, 24, 8))
def test_random_histories_have_no_wrong_line_and_keep_people_human(tmp_path, first):
    typed = Counter()
    for seed in range(first, first + 8):
        (root := tmp_path.resolve() / str(seed)).mkdir()
        wrong, history, _ = histories.run(root, seed)
        assert not wrong, "\n".join(history.log)
        if not history.blinded:
            typed += history.typed_and_human
    assert typed[True] > 0.95 * typed.total()
