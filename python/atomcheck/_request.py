"""One call of the native module, with its arguments checked."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import SupportsIndex

USUAL_TIME_LIMIT = 60
_LONGEST_TIME_LIMIT = 1 << 24


@dataclass(frozen=True)
class Request:
    name: bytes
    text: bytes
    arch: str = ""
    symbols: dict[str, int] = field(default_factory=dict)
    loads: dict[str, bytes] = field(default_factory=dict)
    strict: bool = False
    time_limit: int = USUAL_TIME_LIMIT
    type: str = ""
    instruction: str = ""
    shape: tuple[int, ...] = ()
    include: tuple[str, ...] = ()
    define: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("arch", "type", "instruction"):
            if not isinstance(value := getattr(self, name), str):
                raise TypeError(f"{name} must be a str, not {type(value).__name__}")
        if not 1 <= self.time_limit <= _LONGEST_TIME_LIMIT:
            raise ValueError(f"time_limit must be from 1 to {_LONGEST_TIME_LIMIT} seconds, not {self.time_limit}")
        if min(self.shape, default=1) < 1:
            raise ValueError(f"the extents of a shape must be positive, not {self.shape}")


def integer(value: SupportsIndex, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} must be an integer, not {type(value).__name__}") from None
    if abs(number) >= 1 << 63:
        raise ValueError(f"{what} must be below 2**63, not {number}")
    return number


def by_name[T](given: Mapping[str, T] | None, what: str) -> dict[str, T]:
    if given is not None and not (isinstance(given, Mapping) and all(isinstance(key, str) for key in given)):
        raise TypeError(f"{what} must be a dict whose keys are names")
    return dict(given or {})


def symbol_values(symbols: Mapping[str, int] | None) -> dict[str, int]:
    return {name: integer(value, f"the symbol {name}") for name, value in by_name(symbols, "symbols").items()}


def names(given: str | Iterable[str], what: str) -> tuple[str, ...]:
    listed = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{what} must be a str or a list of them")
    return listed
