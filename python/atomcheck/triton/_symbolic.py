"""Integers that have a value for one run, and stand for every value in the proof.

Host code may compute with them. Whatever it decides by one, as `min` or `if` does, becomes a condition of the proof,
so that the proof never speaks of a launch which that code would not make.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .._request import integer


@dataclass(eq=False)
class Declaration:
    name: str
    multiple_of: int
    # Each with the declarations that it mentions.
    conditions: dict[str, frozenset["Declaration"]] = field(default_factory=dict)


type Operand = Symbolic | int


def _arithmetic(sign: str, apply: Callable[[int, int], int], is_reversed: bool = False) -> Any:
    def method(self: "Symbolic", other: object) -> object:
        if not isinstance(other, Symbolic | int):
            return NotImplemented if not isinstance(other, float) else _pinning(apply, is_reversed)(self, other)
        left, right = (other, self) if is_reversed else (self, other)
        value = apply(value_of(left), value_of(right))
        if sign in "/%":
            # A document's division is C's, which is Python's only from zero up.
            if left < 0 or right < 1:
                return apply(int(left), int(right))
            right = int(right)
        return Symbolic(value, f"({text_of(left)} {sign} {text_of(right)})", _uses(left) | _uses(right))

    return method


def _comparison(sign: str, compare: Callable[[Any, Any], bool]) -> Any:
    def method(self: "Symbolic", other: object) -> object:
        if not isinstance(other, Symbolic | int):
            return compare(int(self), other) if isinstance(other, float) else NotImplemented
        holds = compare(self.value, value_of(other))
        condition = f"{self.text} {sign} {text_of(other)}"
        _require(condition if holds else f"!({condition})", self.uses | _uses(other))
        return holds

    return method


def _pinning(apply: Callable[[Any, Any], Any], is_reversed: bool = False) -> Any:
    def method(self: "Symbolic", other: object) -> object:
        number = int(other) if isinstance(other, Symbolic) else other
        return apply(number, int(self)) if is_reversed else apply(int(self), number)

    return method


@dataclass(frozen=True, eq=False)
class Symbolic:
    """An expression over symbols, and its value in this run. `int` of it restricts the proof to that value."""

    value: int
    text: str
    uses: frozenset[Declaration] = field(repr=False)

    __add__, __radd__ = _arithmetic("+", operator.add), _arithmetic("+", operator.add, True)
    __sub__, __rsub__ = _arithmetic("-", operator.sub), _arithmetic("-", operator.sub, True)
    __mul__, __rmul__ = _arithmetic("*", operator.mul), _arithmetic("*", operator.mul, True)
    __floordiv__, __rfloordiv__ = _arithmetic("/", operator.floordiv), _arithmetic("/", operator.floordiv, True)
    __mod__, __rmod__ = _arithmetic("%", operator.mod), _arithmetic("%", operator.mod, True)
    __lt__, __le__ = _comparison("<", operator.lt), _comparison("<=", operator.le)
    __gt__, __ge__ = _comparison(">", operator.gt), _comparison(">=", operator.ge)
    __eq__, __ne__ = _comparison("==", operator.eq), _comparison("!=", operator.ne)
    __truediv__, __rtruediv__ = _pinning(operator.truediv), _pinning(operator.truediv, True)
    __pow__, __rpow__ = _pinning(operator.pow), _pinning(operator.pow, True)
    __or__, __ror__ = _pinning(operator.or_), _pinning(operator.or_, True)
    __and__, __rand__ = _pinning(operator.and_), _pinning(operator.and_, True)
    __lshift__, __rshift__ = _pinning(operator.lshift), _pinning(operator.rshift)

    def __neg__(self) -> Any:
        return 0 - self

    def __index__(self) -> int:
        _require(f"{self.text} == {self.value}", self.uses)
        return self.value

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __hash__(self) -> int:
        return hash(int(self))

    def bit_length(self) -> int:
        return int(self).bit_length()


def _uses(operand: Operand) -> frozenset[Declaration]:
    return operand.uses if isinstance(operand, Symbolic) else frozenset()


def _require(condition: str, uses: frozenset[Declaration]) -> None:
    for declaration in uses:
        declaration.conditions[condition] = uses


def value_of(operand: Operand) -> int:
    return operand.value if isinstance(operand, Symbolic) else operand


def text_of(operand: Operand) -> str:
    return operand.text if isinstance(operand, Symbolic) else f"({operand})" if operand < 0 else str(operand)


def symbol(name: str, value: int, *, most: int | None = None, multiple_of: int = 1) -> Symbolic:
    """A size that is `value` in the run, and any positive multiple of `multiple_of` up to `most` in the proof."""
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise ValueError(f"a symbol's name must be an identifier, not {name!r}")
    value, multiple_of = integer(value, f"the value of {name}"), integer(multiple_of, "multiple_of")
    if multiple_of < 1 or value < 1 or value % multiple_of or (most is not None and value > integer(most, "most")):
        raise ValueError(f"{name} = {value} is not among the values declared for it")
    uses = frozenset([Declaration(name, multiple_of)])
    if most is not None:
        _require(f"{name} <= {most}", uses)
    return Symbolic(value, name, uses)
