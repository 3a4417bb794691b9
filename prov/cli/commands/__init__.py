"""One module per command, each with a click `command`. `notes_resolve.py` is `prov notes-resolve`."""
