"""Links to lines on the repository's host."""

from __future__ import annotations

import os
from urllib.parse import quote

from prov.review.answers import PlaceJson

# The hosts render these, and then have no lines to link to unless asked for the source.
_RENDERED = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".org", ".ipynb", ".csv", ".tsv", ".svg")


def place(blob_url: str | None, commit: str, path: str, first: int, last: int) -> PlaceJson:
    """`blob_url` is a timeline's, of whichever commit."""
    url = None
    if blob_url:
        blobs, _, _ = blob_url.rpartition("/")
        source = "?plain=1" if path.lower().endswith(_RENDERED) else ""
        lines = f"L{first}" if first == last else f"L{first}-L{last}"
        url = f"{blobs}/{commit}/{quote(os.fsencode(path))}{source}#{lines}"
    return {"commit": commit, "path": path, "start": first, "end": last, "url": url}
