"""What `suggest` finds."""

import html
import json
from dataclasses import dataclass, field

from ._report import Fix


@dataclass(frozen=True)
class Way:
    """An instruction that is proved to make the copy. Counts are of all the warps of a block together."""

    instruction: str
    cute_atoms: tuple[str, ...]
    arrangement: str
    instructions: int
    wavefronts: int | None
    ideal_wavefronts: int | None
    sectors: int | None
    evidence: str
    document: str = field(repr=False)


@dataclass(frozen=True)
class Suggestions:
    """The ways, the best first. If that has bank conflicts, `swizzle` is a layout under which it has none."""

    ways: tuple[Way, ...]
    swizzle: Fix | None
    undecided: tuple[str, ...]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.text)}</pre>"


def read_suggestions(data_text: str, text: str) -> Suggestions:
    data = json.loads(data_text)
    ways = tuple(Way(**way | {"cute_atoms": tuple(way["cute_atoms"])}) for way in data["ways"])
    return Suggestions(ways, data["swizzle"] and Fix(**data["swizzle"]), tuple(data["undecided"]), text)
