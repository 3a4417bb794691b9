"""Decides which call deleted each line that a change deletes.

A line is deleted if the change's diff removes it, and no line continues it: moved, reformatted and altered lines are
not. It goes to a call only on evidence, and otherwise has no record.

| module | question |
| --- | --- |
| `deleted` | Which lines of the first parent's text are deleted, and which of them are another text's lines? |
| `noted` | What do the notes of rewritten commits, or of a branch that a host has squashed, say of them? |
| `recorded` | Which recorded call deleted them, with nothing to show that they came back? |
"""
