"""Measures redaction both ways: the pasted secrets that it misses, and what it takes out of real conversations.

    python benchmarks/redaction.py [--corpus DIR] [--show]

`DIR/home` holds agents' transcripts of work in `DIR/repo`. `--show` prints each miss and each removal, to be read.
"""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import pasted

import parsers
from prov.git import run
from prov.git.repo import Repo
from prov.privacy.redact import Redactor

DRAWS = 20  # secrets for each shape
SPEAKERS = {"prompt": "prompts", "steer": "prompts", "say": "messages", "think": "messages", "stop": "messages"}
NO_CREDENTIALS = ("email", "home")


def report_misses(redact, title, kinds, show):
    shapes = [shape for kind in kinds.values() for shape in kind]
    missed = 0
    for shape in shapes:
        rng = random.Random(shape)
        pastes = [pasted.paste(shape, rng) for _ in range(DRAWS)]
        leaked = [redact(text) for text, secret in pastes if pasted.leaks(secret, redact(text))]
        missed += len(leaked)
        if show and leaked:
            print(f"  {len(leaked)} of {DRAWS}: {leaked[0]!r}")
    total = len(shapes) * DRAWS
    print(f"{title}: {missed} of {total} secrets missed ({missed / total:.1%}), in {len(shapes)} shapes")


def corpus_texts(folder):
    """Each distinct text, with whether it is one of the prompts, the agents' messages or their commands."""
    texts = {}
    for agent in map(parsers.agent, parsers.AGENTS):
        for transcript in agent.transcripts([str(folder / "repo")]):
            for event in agent.read(transcript, {}):
                if event.kind in SPEAKERS:
                    texts.setdefault(event.text, SPEAKERS[event.kind])
                elif event.call.command:
                    texts.setdefault(event.call.command, "commands")
    return texts


def report_damage(redact, texts, show):
    changed = Counter()
    for text, source in texts.items():
        spans = [span for span in redact.secrets(text) if span[0] not in NO_CREDENTIALS]
        changed[source] += bool(spans)
        for _, start, end in spans if show else ():
            print(f"  {source}: {text[max(start - 50, 0) : start]!r} {text[start:end][:80]!r}")
    for source, total in Counter(texts.values()).items():
        print(f"{source}: something was taken out of {changed[source]} of {total}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, metavar="DIR")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = os.environ["PATH"]
        os.environ.clear()  # no agent's own variable may lead to the user's transcripts
        os.environ.update(PATH=path, HOME=scratch)
        list(run.stream(scratch, "init", "-q"))
        redact = Redactor(Repo.open(scratch))
        report_misses(redact, "development set", pasted.DEVELOPMENT, options.show)
        report_misses(redact, "second set", pasted.SECOND, options.show)
        report_misses(redact, "held-out set", pasted.HELD_OUT, options.show)
        if options.corpus:
            corpus = options.corpus.resolve()
            os.environ["HOME"] = str(corpus / "home")
            report_damage(redact, corpus_texts(corpus), options.show)


if __name__ == "__main__":
    main()
