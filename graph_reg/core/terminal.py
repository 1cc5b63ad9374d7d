"""Users' text on its way to a terminal, which would obey its control characters."""

import re

# All but the line feed and the tab, and those that reverse the direction of writing.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """The text with each control character written out, as in `\\x1b`."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(*lines: object) -> None:
    print(*map(printable, lines), sep="\n")
