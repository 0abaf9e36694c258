"""What `verify` finds. docs/commands.md says what each field of the JSON holds, and these have the same."""

import contextlib
import html
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Self

from ._errors import InputError

type Json = dict[str, Any]


class Verdict(StrEnum):
    """From the best to the worst. `undecided` is never a pass."""

    PROVED = "proved"
    UNDECIDED = "undecided"
    REFUTED = "refuted"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True)
class Place:
    """A line and column of a file, from 1."""

    file: str
    line: int
    column: int

    @classmethod
    def _of(cls, data: Json | None) -> Self | None:
        return cls(data["file"], data["line"], data["column"]) if data else None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Fix:
    """A change under which the whole input is proved. For a kernel it is of the `ptx`, with `advice` for the source."""

    summary: str
    document: str = field(repr=False)
    ptx: str | None = field(default=None, repr=False)
    advice: tuple[str, ...] = ()

    @classmethod
    def _of(cls, data: Json) -> Self:
        advice = tuple(edit["advice"] for edit in data.get("edits", []) if edit["advice"])
        return cls(data["summary"], data["document"], data.get("ptx"), advice)


@dataclass(frozen=True)
class Finding:
    """A broken rule. In a kernel `line` is the PTX's, `source` your own line, and `other` a race's second access."""

    rule: str
    severity: Severity
    message: str
    line: int
    column: int
    source: Place | None
    other: Place | None
    witness: Mapping[str, int]
    holds_if: tuple[str, ...]
    fixes: tuple[Fix, ...]

    @classmethod
    def _of(cls, data: Json) -> Self:
        return cls(
            data["rule"],
            Severity(data["severity"]),
            data["message"],
            data["line"],
            data["column"],
            Place._of(data.get("source")),
            Place._of(data.get("other")),
            {name: int(value) for name, value in data["witness"].items()},
            tuple(data["holds_if"]),
            tuple(map(Fix._of, data["fixes"])),
        )

    def __str__(self) -> str:
        place = f"{self.source.file.rpartition('/')[2]}:{self.source.line}" if self.source else f"line {self.line}"
        return f"{self.severity}[{self.rule}] at {place}: {self.message.partition('\n')[0]}"


@dataclass(frozen=True)
class Check:
    """One rule on one subject. `reason` says why it is undecided."""

    rule: str
    subject: str
    verdict: Verdict
    method: str
    reason: str | None


@dataclass(frozen=True)
class Doubt:
    """Why a kernel is undecided."""

    reason: str
    source: Place | None


@dataclass(frozen=True)
class StepCost:
    """Of a step's worst warp-wide instruction."""

    instruction: str
    wavefronts: int | None
    ideal_wavefronts: int | None
    sectors: int | None
    ideal_sectors: int | None


@dataclass(frozen=True)
class KernelCopy(StepCost):
    """A copy instruction of a kernel, and how often warps ran it."""

    count: int
    source: Place | None


def _costs(data: Json) -> Json:
    return {cost.name: data[cost.name] for cost in fields(StepCost)}


@dataclass(frozen=True, repr=False)
class Report:
    """A verdict and its reasons. `str` gives the command's text, and `json` has every field of its JSON."""

    verdict: Verdict
    arch: str
    evidence: str
    findings: tuple[Finding, ...]
    checks: tuple[Check, ...]
    doubts: tuple[Doubt, ...]
    assumptions: tuple[str, ...]
    not_checked: tuple[str, ...]
    steps: tuple[StepCost, ...]
    copies: tuple[KernelCopy, ...]
    text: str
    json: Json = field(hash=False)
    _draw: Callable[[], str] | None = field(default=None, compare=False, kw_only=True)

    @property
    def ok(self) -> bool:
        """Whether it is proved. There may still be warnings."""
        return self.verdict is Verdict.PROVED

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity is Severity.ERROR)

    def assert_ok(self) -> None:
        """Raises AssertionError with the whole text, unless it is proved."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(f"{self.verdict}\n\n{self.text}")

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        # pytest shows this for `assert report.ok`, and cuts the middle out of a longer one.
        reasons = [*map(str, self.errors), *(doubt.reason for doubt in self.doubts)]
        reasons += [check.reason for check in self.checks if check.reason] + list(map(str, self.findings))
        summary = self.verdict if self.ok or not reasons else f"{self.verdict}: {reasons[0]}"
        return f"<{summary if len(summary) <= 236 else summary[:233] + '...'}>"

    def _repr_html_(self) -> str:
        picture = ""
        with contextlib.suppress(InputError):  # What is too large to draw still has its text.
            picture = self._draw() if self._draw else ""
        return f"<pre>{html.escape(self.text)}</pre>{picture}"


def read_report(data_text: str, text: str, draw: Callable[[], str] | None = None) -> Report:
    """Raises InputError for the verdict `invalid`."""
    data = json.loads(data_text)
    if data["verdict"] == "invalid":
        cause = data["findings"][0]
        raise InputError(cause["message"], cause.get("ptx", data)["file"], cause["line"])
    return Report(
        Verdict(data["verdict"]),
        data["arch"],
        data["evidence"],
        tuple(map(Finding._of, data["findings"])),
        tuple(
            Check(c["rule"], c["subject"], Verdict(c["verdict"]), c["method"], c.get("reason")) for c in data["checks"]
        ),
        tuple(Doubt(doubt["reason"], Place._of(doubt.get("source"))) for doubt in data["doubts"]),
        tuple(data["assumptions"]),
        tuple(data["not_checked"]),
        tuple(StepCost(**_costs(step)) for step in data["steps"]),
        tuple(
            KernelCopy(**_costs(copy), count=copy["count"], source=Place._of(copy["source"])) for copy in data["copies"]
        ),
        text,
        data,
        _draw=draw,
    )
