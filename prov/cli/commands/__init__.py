"""One module for each command, named after it, with a click `command` that is a thin shell over a library call.

Each has a row in `cli.contents`, for `prov --help`. Completion in a shell loads them all, so a command imports late
whatever is slow to load and needed by it alone.
"""
