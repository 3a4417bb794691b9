"""All that talks to a remote, or takes in what came from one.

`docs/privacy.md` says what leaves the machine, and when.
"""
