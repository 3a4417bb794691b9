"""The built-in rules for credentials, from the most particular to the most general.

| providers | a service's token, by its prefix                                     |
| places    | a fixed place for a secret: an address, a header, a program's flag   |
| formats   | a form that shows by itself: a card, a mnemonic, a random field     |
| named     | the value that is given to a telling name                            |
| nearby    | a value that looks made up to be secret, near a telling word         |
"""

from __future__ import annotations

from prov.privacy import formats, names, places, providers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prov.privacy.scan import Span


def credentials(text: str) -> list[Span]:
    """Spans may overlap. The more particular rule comes first.

    The general rule knows least about where a secret ends, so it waits until the others' finds have been taken out.
    """
    lower = text.replace("\u0130", "i").lower()  # that letter alone grows in lower case, which would shift positions
    found = [*providers.secrets(text), *places.secrets(text, lower), *formats.secrets(text, lower)]
    telling = names.find(text, lower)
    if not telling:
        return found
    from prov.privacy import named, nearby  # few texts need them, and hooks pay for each import

    found += named.secrets(text, telling)
    return found or list(nearby.secrets(text, telling))
