"""Turns off each rule of attribution in turn, or halves and doubles each threshold, and counts what changes.

    python benchmarks/ablation.py histories FIRST_SEED COUNT [--long] [--replays 12] [--only NAME ...]
    python benchmarks/ablation.py commits REPOSITORY COUNT [--only NAME ...]

`histories` plays each random history once, and repeats each step of attribution under each variant as it goes. A
variant replays only the histories in which it changed a step. `commits` runs the matcher alone on a real repository's
diffs. Nobody knows the truth there, so it counts the lines that change, and names one.

NAME picks variants by part of their names. A rule that changes nothing may still serve what random histories lack, such
as formatters and hosts' squashes: run the tests before you delete it.
"""

import argparse
import pkgutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import cache
from pathlib import Path

import prov
from prov import tuning
from prov.match.diff import between
from prov.match.follow import follow

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
import histories

# Each function, and what it returns when its rule is off.
RULES = {
    "match.place._pair_sorted": set(),
    "match.place._pair_stranded": set(),
    "match.place._pair_staying": [],
    "match.place._is_short_block": False,
    "match.alignment.Alignment._is_stray": False,
    "match.alignment.Alignment._keeps_order": False,
    "match.edited._takes_its_place": False,
    "match.similarity._is_renamed": False,
    "match.similarity._was_wrapped": False,
    "match.agree.agree_with_git": None,
    "match.agree._is_as_good": False,
    "match.follow._Follower._is_whole_old_file": False,
    "attribution.records.Records.origins_before_rename": None,
    "attribution.trust.Trust._is_copy": False,
    "attribution.trust.Trust._much_survives": False,
    "attribution.trust.Trust._most_survives": False,
    "attribution.trust.Trust._run_survives": False,
    "attribution.trust.Trust._came_with_block": False,
    "attribution.trust.Trust._is_in_place": False,
    "attribution.trust.Trust._explains_all_added": False,
    "attribution.trust.Trust._was_here_before": False,
    "attribution.trust._is_unanchored": False,
    "attribution.trust._came_alone": False,
    "attribution.trust._is_found_elsewhere": False,
    "attribution.claims._is_rival": False,
    "attribution.resolve._Resolution.slide": set(),
    "attribution.resolve._Resolution._overrule": None,
    "attribution.resolve._Resolution._continues_run": False,
    "attribution.resolve._Resolution._hand_on": None,
    "attribution.candidates.older_notes.OlderNotes._is_restored": False,
    "attribution.candidates.older_notes.OlderNotes._is_mostly_here": False,
    "attribution.candidates.older_notes.OlderNotes._is_same_work": False,
    "attribution.candidates.older_notes.OlderNotes._is_same_patch": False,
    "attribution.candidates.staged.StagedVersions._is_away": False,
    "attribution.candidates.staged.StagedVersions._calls_under_stashes": set(),
    "attribution.candidates.staged.StagedVersions._is_uncommitted": False,
    "attribution.arrivals._Step._is_former_name": False,
    "attribution.arrivals._Step._follow_blocks": None,
    "attribution.arrivals._Step._follow_left_over": None,
    "attribution.arrivals._Step._follow_restored": None,
    "attribution.witness._weak_pairs": {},
}
# Thresholds that turn a rule off when they are 0.
OFF_AT_ZERO = ("REPLACED_LINES", "PASSED_LINES", "BOILERPLATE_LINES", "COMMITS_BETWEEN_CALLS")
# Steps that can be repeated, with the modules whose rules they apply. Any other rule is a step of its own.
STEPS = {
    "match.follow.follow": ("match.",),
    "attribution.claims.best_claims": ("match.", "attribution.trust.", "attribution.claims."),
    "attribution.resolve.resolve": ("attribution.resolve.",),
}
PROVEN = 2  # a variant that has broken this many more histories than it has mended is tried no further


def import_everything():
    """prov imports some modules late. They would miss a replacement, or keep it for good."""
    for module in pkgutil.walk_packages(prov.__path__, "prov."):
        if module.name.startswith(("prov.attribution", "prov.blame", "prov.capture", "prov.settle")):
            pkgutil.resolve_name(module.name)


@cache
def owners(target):
    """The class or the modules in which a function or a threshold is looked up."""
    path, _, name = target.rpartition(".")
    home = pkgutil.resolve_name(f"prov.{path}")
    modules = [module for path, module in sys.modules.items() if path.startswith("prov.")]
    return [home, *(each for each in modules if each is not home and vars(each).get(name) is vars(home)[name])]


def value_of(target):
    return getattr(owners(target)[0], target.rpartition(".")[2])


@contextmanager
def replaced(target, value):
    name = target.rpartition(".")[2]
    with ExitStack() as undo:
        for owner in owners(target):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


def applied(variant):
    if variant in RULES:
        return replaced(variant, lambda *_, **__: copy(RULES[variant]))
    target, factor = variant.split(" x ")
    value = value_of(target)
    return replaced(target, type(value)(value * float(factor)))


def variants():
    names = list(vars(tuning))
    thresholds = [name for name in names[: names.index("LONGEST_GAP")] if name.isupper()]  # the rest are limits
    scaled = [f"tuning.{name} x {factor}" for name in thresholds for factor in (0.5, 2)]
    return [*RULES, *(f"tuning.{name} x 0.0" for name in OFF_AT_ZERO), *scaled]


def steps_of(variant):
    """A threshold that no step uses has none, and so replays every history."""
    target = variant.partition(" x ")[0]
    users = [target] if variant in RULES else [owner.__name__.removeprefix("prov.") + "." for owner in owners(target)]
    steps = [step for step, modules in STEPS.items() if any(user.startswith(modules) for user in users)]
    return steps or [variant] * (variant in RULES)


def outcome(step, result):
    """A step's result without the names of its rules, since another rule may give the same answer."""
    if step.endswith("best_claims"):
        return {row: (claim.origin, claim.kind, claim.anchoring, claim.is_sure) for row, claim in result.items()}
    if step.endswith("resolve"):
        return {number: verdict.answer for number, verdict in result.items()}
    return result


class Screen:
    """Finds the variants that change some step of one history."""

    def __init__(self, chosen):
        self.steps = {variant: steps_of(variant) for variant in chosen}
        self.changing = {variant for variant in chosen if not self.steps[variant]}
        self.is_repeating = False

    def watching(self, step):
        function = value_of(step)

        def watched(*args, **options):
            result = function(*args, **options)
            if not self.is_repeating:
                self.is_repeating = True
                self._repeat(step, outcome(step, result), lambda: value_of(step)(*args, **options))
                self.is_repeating = False
            return result

        return replaced(step, watched)

    def _repeat(self, step, expected, again):
        for variant, steps in self.steps.items():
            if step in steps and variant not in self.changing:
                with applied(variant):
                    if outcome(step, again()) != expected:
                        self.changing.add(variant)


def play(seed, long):
    """All the answers, how many are wrong, and how many lines that a person typed are not `human`."""
    with tempfile.TemporaryDirectory() as folder:
        wrong, history, _ = histories.run(Path(folder).resolve(), seed, histories.LONG if long else histories.COMMON)
    return history.answers, len(wrong), history.typed_and_human[False]


def on_histories(chosen, args):
    tallies = {variant: Counter() for variant in chosen}
    for seed in range(args.first, args.first + args.count):
        screen = Screen([variant for variant, tally in tallies.items() if is_open(tally, args.replays)])
        with ExitStack() as stack:
            for step in {step for steps in screen.steps.values() for step in steps}:
                stack.enter_context(screen.watching(step))
            answers, *faults = play(seed, args.long)
        for variant in screen.steps:
            tallies[variant]["seen"] += 1
        for variant in sorted(screen.changing):
            with applied(variant):
                other_answers, *other_faults = play(seed, args.long)
            effect = {
                "changed": other_answers != answers,
                "broken": other_faults > faults,
                "mended": other_faults < faults,
            }
            tallies[variant].update(replayed=1, **{name: int(is_so) for name, is_so in effect.items()})
            print(f"seed {seed}: {variant}: {faults} -> {other_faults}", file=sys.stderr)
    columns = ("seen", "replayed", "changed", "broken", "mended")
    print(*(f"{column:>8}" for column in columns))
    for variant, tally in tallies.items():
        print(*(f"{tally[column]:8}" for column in columns), variant)


def is_open(tally, most_replays):
    return tally["replayed"] < most_replays and tally["broken"] - tally["mended"] < PROVEN


def real_changes(repository, count):
    """The id and the diffs of each of the latest commits, but for merges."""

    def git(*args):
        return subprocess.run(["git", *args], cwd=repository, capture_output=True, check=True).stdout

    for commit in git("rev-list", "--no-merges", f"-n{count}", "HEAD").decode().split():
        diffs = []
        for row in git("diff-tree", "-r", "--no-commit-id", commit).decode().splitlines():
            _, _, *blobs, _, path = row.split(maxsplit=5)
            try:
                old, new = (git("cat-file", "blob", blob) if blob.strip("0") else b"" for blob in blobs)
            except subprocess.CalledProcessError:
                continue  # a submodule
            if b"\0" not in old + new:
                diffs.append(between(path, old, new))
        yield commit, diffs


def predecessors(diffs):
    """By path and number, for each line that git's diff does not explain: where it comes from, and how."""
    return {
        (diff.path, number): before and before[:3]
        for diff, line_map in zip(diffs, follow(diffs), strict=True)
        for number, before in line_map.predecessors.items()
    }


def on_commits(chosen, args):
    changes = [(commit, diffs, predecessors(diffs)) for commit, diffs in real_changes(args.repository, args.count)]
    print(f"{sum(len(lines) for *_, lines in changes):,} lines in {len(changes)} commits")
    print("  now new  now old    other")
    for variant in chosen:
        if "match.follow.follow" not in steps_of(variant):
            continue
        tally = Counter()
        example = ""
        for commit, diffs, before in changes:
            with applied(variant):
                after = predecessors(diffs)
            for path, number in {line for line, _ in before.items() ^ after.items()}:
                was, now = (lines.get((path, number), "unchanged") for lines in (before, after))
                tally["new" if now is None else "old" if was is None else "other"] += 1
                example = f"{commit:.8} {path}:{number}"
        print(f"{tally['new']:9}{tally['old']:9}{tally['other']:9} {variant}  {example}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    random = commands.add_parser("histories")
    random.set_defaults(run=on_histories)
    random.add_argument("first", type=int)
    random.add_argument("--long", action="store_true")
    random.add_argument("--replays", type=int, default=12, help="the most for one variant")
    real = commands.add_parser("commits")
    real.set_defaults(run=on_commits)
    real.add_argument("repository", type=Path)
    for command in (random, real):
        command.add_argument("count", type=int)
        command.add_argument("--only", nargs="+", default=[""], metavar="NAME")
    args = parser.parse_args()
    import_everything()
    args.run([variant for variant in variants() if any(name in variant for name in args.only)], args)


if __name__ == "__main__":
    main()
