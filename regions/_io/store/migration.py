"""Bringing what earlier releases saved up to the current format, as it is read.

The rest of the package sees only the current format, in which what an earlier release did not save is marked as
unknown. The files on disk are left as they are, except that a resumed run writes its manifest in the current version.
"""

import json
import re
from typing import Any

import numpy as np

# Version 1 had neither folds nor convolutions, which it wrote out as matrices.
_ADDED_IN_VERSION_2 = {"fold_sha256": None, "has_convolutions": False, "arithmetic": "exact"}
_ADDED_IN_VERSION_3 = {"in_tiles": False, "tile_sha256": ()}

_NOTE_ON_HEAD = re.compile(r"The final (\S+) was left off")


def migrated_manifest(facts: dict[str, Any]) -> dict[str, Any]:
    """The keys of a manifest of any version, as the current version has them."""
    if facts["version"] == 1:
        facts = facts | _ADDED_IN_VERSION_2
    return _ADDED_IN_VERSION_3 | facts


def migrated_network(arrays: dict[str, Any]) -> dict[str, Any]:
    """The arrays of a network's file of any version, as the current version has them.

    The first release saved neither ``learned`` nor ``head``, and named a head only in a note. The note does not say
    which outputs the head applies to, so those stay unknown. The manifest's version cannot tell such a file, because
    a resumed run keeps its network's file.
    """
    if "learned" in arrays or "head" in arrays:
        return arrays
    for note in arrays["notes"].tolist():
        if named := _NOTE_ON_HEAD.match(note):
            head = {"name": named[1], "outputs": None}
            return arrays | {"head": np.array(json.dumps(head))}
    return arrays
