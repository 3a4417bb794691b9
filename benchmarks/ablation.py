"""Turns off each rule of attribution in turn, or halves and doubles each threshold, and counts what goes wrong.

    python benchmarks/ablation.py FIRST_SEED COUNT [NAME ...] [--long]

It plays the same random histories for each variant, and prints how many answers differ from those of prov as it is, and
how many histories have a wrong line. NAME picks variants by part of their names. A rule that changes nothing may still
serve what random histories lack, such as formatters and hosts' squashes: run the tests before you delete it.
"""

import argparse
import pkgutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

from prov import tuning

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

# Each function, and what it returns when its rule is off.
RULES = {
    "match.place:_pair_sorted": set(),
    "match.place:_pair_stranded": set(),
    "match.place:_pair_staying": [],
    "match.alignment:Alignment._is_stray": False,
    "match.similarity:_is_renamed": False,
    "match.follow:agree_with_git": None,
    "match.follow:_Follower._is_whole_old_file": False,
    "attribution.trust:Trust._is_copy": False,
    "attribution.trust:Trust._much_survives": False,
    "attribution.trust:Trust._most_survives": False,
    "attribution.trust:Trust._run_survives": False,
    "attribution.trust:Trust._came_with_block": False,
    "attribution.trust:Trust._is_in_place": False,
    "attribution.trust:Trust._explains_all_added": False,
    "attribution.trust:_is_unanchored": False,
    "attribution.trust:_came_alone": False,
    "attribution.trust:_is_found_elsewhere": False,
    "attribution.claims:_is_rival": False,
    "attribution.resolve:_Resolution.slide": set(),
    "attribution.resolve:_Resolution._overrule": None,
    "attribution.resolve:_Resolution._continues_run": False,
    "attribution.resolve:_Resolution._hand_on": None,
    "attribution.resolve:_Resolution._note_lines_that_came_later": None,
    "attribution.candidates.older_notes:OlderNotes._is_restored": False,
    "attribution.candidates.older_notes:OlderNotes._is_mostly_here": False,
    "attribution.candidates.older_notes:OlderNotes._is_same_work": False,
    "attribution.candidates.older_notes:OlderNotes._is_same_patch": False,
    "attribution.candidates.staged:StagedVersions._is_away": False,
    "attribution.earlier_versions:_kept": {},
    "attribution.earlier_versions:_Search._moved": {},
    "attribution.earlier_versions:_is_more_than_chance": False,
    "attribution.doubted_rows:_Search._take_shifted": None,
}
_FACTORS = (0.5, 2)


def variants():
    names = list(vars(tuning))
    thresholds = [name for name in names[: names.index("LONGEST_GAP")] if name.isupper()]  # the rest are limits
    return [*RULES, *(f"{name} x {factor}" for name in thresholds for factor in _FACTORS)]


def apply(variant):
    """Thresholds must be set before the modules that use them are imported."""
    if variant in RULES:
        owner, _, name = f"prov.{variant}".replace(":", ".").rpartition(".")
        mock.patch.object(pkgutil.resolve_name(owner), name, lambda *_: RULES[variant]).start()
    elif variant:
        name, factor = variant.split(" x ")
        value = getattr(tuning, name)
        setattr(tuning, name, type(value)(value * float(factor)))


def play(variant, seeds, long):
    """Every answer, and the seeds that have a wrong one."""
    apply(variant)
    import histories

    answers = set()
    failed = set()
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            wrong, history, _ = histories.run(
                Path(folder).resolve(), seed, histories.LONG if long else histories.COMMON
            )
        answers.update((seed, answer) for answer in history.answers)
        if wrong:
            failed.add(seed)
    return answers, failed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--long", action="store_true")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    chosen = [each for each in variants() if not args.names or any(name in each for name in args.names)]
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        plays = [pool.submit(play, variant, seeds, args.long) for variant in ["", *chosen]]
        answers, failed = plays[0].result()
        print(f"as it is: {len(answers):,} answers, and {len(failed)} of {len(seeds)} histories with a wrong line")
        print(f"{'answers lost':>12} {'broken':>7} {'mended':>7}")
        for variant, result in zip(chosen, plays[1:], strict=True):
            other_answers, other_failed = result.result()
            counts = len(answers - other_answers), len(other_failed - failed), len(failed - other_failed)
            print("{:12,} {:7} {:7}  {}".format(*counts, variant), flush=True)


if __name__ == "__main__":
    main()
