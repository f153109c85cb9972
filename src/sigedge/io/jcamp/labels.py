"""The labels of JCAMP-DX records."""

import re

MADE_BY = "$SIGEDGE MODEL"
UNPROCESSED = "$SIGEDGE UNPROCESSED"


def folded(label: str) -> str:
    """The standard ignores case, spaces, dashes, slashes and underscores."""
    return re.sub(r"[\s/_-]", "", label).upper()
