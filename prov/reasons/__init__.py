"""Picks the passages of a conversation that explain some lines of code. It is pure, and quotes word for word.

| module | question |
| --- | --- |
| `passages` | What are the pieces of a message that can be quoted? |
| `wording` | Does a passage read like a reason? |
| `terms`, `change` | Which words do a passage and the code have? |
| `weights`, `score` | How much does each sign count? |
| `quotes` | Which passages of the whole conversation does a note keep for a call? |
| `choose` | Of those, which are shown for these lines? |
| `titles` | What is a turn called in a list? |
"""
