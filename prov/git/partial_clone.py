"""What prov does without the objects that a partial clone has not fetched.

Such a clone asks its remote for an object when a command needs it. That fails offline, and in prov's background work,
which must not use the network unasked (`Repo.stay_offline`). The evidence in that object is then done without.
"""

from __future__ import annotations

from contextlib import suppress

from prov.git.run import GitError


def skip_if_missing() -> suppress:
    """Leave the `with` block if git cannot read what it asks for. The code after the block gives the fallback.

        with partial_clone.skip_if_missing():
            return list(repo.objects(names))
        return []

    Git's wording for a failed fetch varies with its version and the transport, so any failure of git counts.
    """
    return suppress(GitError)
