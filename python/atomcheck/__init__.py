"""Proves and simulates GPU copies, with no GPU.

`verify` takes a document, a kernel's launch, a header, pasted text, or copies built from the classes here.
`atomcheck.triton.check` takes a Triton kernel.
"""

from ._commands import draw, simulate, suggest, verify
from ._document import (
    Atom,
    Barrier,
    Copy,
    Document,
    Global,
    Registers,
    Shared,
    TensorMap,
    TensorMemory,
    TmaLoad,
    TmaStore,
    Wait,
)
from ._errors import InputError, SimulationError, SimulationWarning
from ._native import Layout
from ._report import Check, Doubt, Finding, Fix, KernelCopy, Place, Report, Severity, StepCost, Verdict
from ._suggestions import Suggestions, Way

__all__ = [
    "Atom",
    "Barrier",
    "Check",
    "Copy",
    "Document",
    "Doubt",
    "Finding",
    "Fix",
    "Global",
    "InputError",
    "KernelCopy",
    "Layout",
    "Place",
    "Registers",
    "Report",
    "Severity",
    "Shared",
    "SimulationError",
    "SimulationWarning",
    "StepCost",
    "Suggestions",
    "TensorMap",
    "TensorMemory",
    "TmaLoad",
    "TmaStore",
    "Verdict",
    "Wait",
    "Way",
    "draw",
    "simulate",
    "suggest",
    "verify",
]
