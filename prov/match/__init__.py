"""Pairs the lines of two texts. It is pure: it knows nothing of git, agents or origins.

An `Alignment` is filled by these passes, surest first. Each pairs only what the ones before it have left.

| pass | module | pairs |
| --- | --- | --- |
| equal blocks | `blocks` | distinctive text, wherever it has moved |
| rewrapped, altered | `edited` | lines beside a pair that a formatter or a person has changed |
| fringes, sorted, stranded, staying | `place` | common lines, by where they stand |

`follow` runs them on the hunks of a diff, and `attribution.claims` on two whole texts.
"""
