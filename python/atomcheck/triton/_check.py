"""From a launch to a report."""

import functools
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import JITFunction

from .. import _native
from .._errors import InputError
from .._report import Report, Verdict, read_report
from .._request import USUAL_TIME_LIMIT, Request, integer, names
from ._compile import Compiled, arch_of, compile_to_ptx, specialise, target_of
from ._launch import Launch, for_binder
from ._symbolic import Operand, Symbolic, value_of
from ._tensor import tensor

type Grid = Sequence[Operand] | Callable[[dict[str, Any]], Sequence[Operand]]

_TENSOR_MEMORY_COLUMNS = 512


@dataclass(frozen=True, repr=False)
class KernelReport(Report):
    """The report of one launch. Of an autotuned kernel it is that of the worst configuration, and lists them all."""

    document: str = ""  # With the PTX in it, for `atomcheck verify` and `atomcheck show`.
    ptx: str = ""
    has_run: bool = False  # Whether the arrays hold the kernel's results.
    configuration: str | None = None
    configurations: tuple["KernelReport", ...] = field(default=(), compare=False)


class _DoesNotFit(InputError):
    """Triton's autotuner passes over such a configuration."""


def _configurations(
    kernel: Any, args: Sequence[Any], keywords: dict[str, Any]
) -> Iterator[tuple[str | None, dict[str, Any]]]:
    """Each way in which the decorators may call the function, after their hooks have run."""
    named = dict(zip(kernel.arg_names, args, strict=False))
    if isinstance(kernel, Heuristics):
        for name, heuristic in kernel.values.items():
            keywords = keywords | {name: heuristic(named | keywords)}
        yield from _configurations(kernel.fn, args, keywords)
    elif isinstance(kernel, Autotuner):
        kernel.nargs = named
        try:
            pruned = kernel.prune_configs(keywords) if len(kernel.configs) > 1 else kernel.configs
        finally:
            kernel.nargs = None
        for config in pruned:
            if twice := keywords.keys() & config.kwargs.keys():
                raise TypeError(f"the autotuner chooses {', '.join(sorted(twice))}, so the launch must not")
            chosen = keywords | config.all_kwargs()
            if config.pre_hook:
                config.pre_hook(named | chosen)
            for name in kernel.reset_to_zero:
                tensor((named | chosen)[name]).zero_()
            yield from ((str(config), inner) for _, inner in _configurations(kernel.fn, args, chosen))
    else:
        yield None, keywords


def _extents_of(grid: Grid, arguments: dict[str, Any]) -> list[Operand]:
    extents = grid(arguments) if callable(grid) else grid
    if not isinstance(extents, Sequence) or not 1 <= len(extents) <= 3:
        raise TypeError(f"a grid is a tuple of one to three extents, not {extents!r}")
    return [extent if isinstance(extent, Symbolic) else integer(extent, "an extent of the grid") for extent in extents]


def _may_need_data(report: Report) -> bool:
    """Where only `ensure` is open, data would not help: it takes a value that they select for a constant."""
    return report.verdict is Verdict.UNDECIDED and any(not doubt.get("rule") for doubt in report.json["doubts"])


def _worst_of(reports: Sequence[KernelReport], skipped: Sequence[str]) -> KernelReport:
    worst = max(reports, key=lambda report: [*Verdict].index(report.verdict))
    lines = [f"{report.verdict}: {report.configuration}" for report in reports] + [f"skipped: {why}" for why in skipped]
    text = f"{worst.text}\nThat is for {worst.configuration}. Of all configurations:\n  " + "\n  ".join(lines) + "\n"
    return replace(worst, text=text, configurations=tuple(reports), has_run=reports[-1].has_run)


class Checked:
    """A kernel to launch with `[grid](...)`, which returns a KernelReport. `check` makes one."""

    def __init__(
        self, kernel: Any, base: Request, ensure: Sequence[str], deny_warnings: bool, fixes: bool, run: bool
    ) -> None:
        self._kernel = self._function = kernel
        while isinstance(self._function, Autotuner | Heuristics):
            self._function = self._function.fn
        if not isinstance(self._function, JITFunction):
            raise TypeError(f"check takes a function with @triton.jit or @gluon.jit, not {type(kernel).__name__}")
        self._target = target_of(base.arch)
        self._base = replace(base, name=f"<{self._function.__name__}>".encode(), arch=arch_of(self._target))
        self._most_shared_bytes = _native.shared_bytes_of(self._base.arch)
        self._ensure, self._deny_warnings, self._fixes, self._run = ensure, deny_warnings, fixes, run
        self._compiled: dict[tuple[str, str], Compiled] = {}

    def __getitem__(self, grid: Grid) -> Callable[..., KernelReport]:
        return functools.partial(self._check_all, grid)

    def _check_all(self, grid: Grid, /, *args: Any, **keywords: Any) -> KernelReport:
        reports, skipped = [], []
        store: Callable[[], None] | None = None
        for name, chosen in _configurations(self._kernel, args, keywords):
            try:
                launch, compiled = self._prepare(grid, args, chosen)
            except (_DoesNotFit, CompileTimeAssertionFailure) as error:
                if name is None:
                    raise
                skipped.append(f"{name}: {str(error).strip().splitlines()[-1]}")
                continue
            report, store = self._check_one(launch, self._ensure)
            if report.ok and (joined := launch.memory.with_interleaved_joined()):
                as_one, store = self._check_one(launch.over(joined), [])
                report = report if as_one.ok else as_one
            reports.append(replace(report, ptx=compiled.ptx, configuration=name))
        if store is None:
            raise InputError("no configuration can be launched:\n  " + "\n  ".join(skipped))
        # Each configuration starts from the caller's data, and the last one's results stay.
        store()
        return reports[0] if reports[0].configuration is None else _worst_of(reports, skipped)

    def _prepare(self, grid: Grid, args: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Launch, Compiled]:
        function = self._function
        options = {key: for_binder(value, True) for key, value in keywords.items() if key not in function.arg_names}
        try:
            bound = function.signature.bind(*args, **{k: v for k, v in keywords.items() if k not in options})
        except TypeError as error:
            raise TypeError(f"{function.__name__}: {error}") from None
        bound.apply_defaults()
        arguments = dict(bound.arguments)
        plain = {p.name: for_binder(arguments[p.name], p.is_constexpr) for p in function.params}
        code = specialise(function, self._target, plain, options)
        if code.key not in self._compiled:
            self._compiled[code.key] = compile_to_ptx(code, self._target)
        compiled = self._compiled[code.key]
        for what, needed, most in (
            ("bytes of shared memory", compiled.metadata["shared"], self._most_shared_bytes),
            ("columns of tensor memory", compiled.metadata.get("tmem_size") or 0, _TENSOR_MEMORY_COLUMNS),
        ):
            if needed > most:
                raise _DoesNotFit(f"it needs {needed} {what}, and {self._base.arch} has {most}")
        extents = _extents_of(grid, arguments)
        if min(map(value_of, extents)) < 1:
            raise ValueError(f"the grid {tuple(map(value_of, extents))} is empty, so there is nothing to check")
        return Launch(arguments, code, compiled, extents), compiled

    def _check_one(self, launch: Launch, statements: Sequence[str]) -> tuple[KernelReport, Callable[[], None]]:
        """With what puts the results into the caller's arrays."""
        ensure = [launch.names_in(statement) for statement in statements]
        document, concrete = (launch.document(self._base.arch, ensure, is_symbolic) for is_symbolic in (True, False))
        data = launch.memory.contents()
        report = self._verify(launch, document, ensure, data if document == concrete else {})
        results: dict[str, bytes] = {}
        cause = ""
        if self._run:
            request = replace(self._base, text=launch.document(self._base.arch, [], False).encode(), loads=data)
            cause, _, results, _ = _native.simulate(request, [*data], False)
        inherited = {each.name: getattr(report, each.name) for each in fields(report)}
        for words in launch.other_code() if report.ok else []:
            inherited["assumptions"] += (words,)
            inherited["text"] += f"  assuming: {words}\n"
        if cause:
            inherited["text"] += f"  note: the arrays are as they were, since the run did not end: {cause}\n"
            # The proof may be for tables within `values`, or for sizes, of which these are none.
            if report.ok:
                raise InputError(f"the launch itself is outside what was proved: {cause}")
        store = functools.partial(launch.memory.store, results)
        return KernelReport(**inherited, document=document, has_run=self._run and not cause), store

    def _verify(self, launch: Launch, document: str, ensure: Sequence[str], data: Mapping[str, bytes]) -> Report:
        """For all data if it can be. Otherwise it is for as few of the arrays' own values as decide it."""
        deadline = time.monotonic() + self._base.time_limit

        def with_data(given: Iterable[str]) -> Report:
            seconds = max(round(deadline - time.monotonic()), 1)
            request = replace(self._base, text=document.encode(), loads={n: data[n] for n in given}, time_limit=seconds)
            report = _native.verify(request, self._deny_warnings, self._fixes)
            return read_report(*report, functools.partial(_native.draw, request, False))

        outputs = {statement.partition("=")[0].partition("(")[0].strip() for statement in ensure}
        inputs = {name: launch.memory.allocations[name] for name in data.keys() - outputs}
        integers = {name for name, array in inputs.items() if not array.dtype.is_floating_point and not array.values}
        # A table in a subscript, as in out(i) = x(index(i)), is always needed.
        given = integers & {name for statement in ensure for name in re.findall(r"[(,]\s*(\w+)\s*(?=\()", statement)}
        report = with_data(sorted(given))
        # A kernel that adds into its output needs that to start at zero.
        cleared = {name for name in outputs & data.keys() if not any(data[name])}
        if cleared and {finding.rule for finding in report.errors} == {"uninitialized-read"}:
            given |= cleared
            report = with_data(sorted(given))
        for more in (integers, inputs.keys()):
            if _may_need_data(report) and more - given and time.monotonic() < deadline:
                given |= more
                wider = with_data(sorted(given))
                report = report if wider.verdict is Verdict.UNDECIDED and more is not integers else wider
        return report


def check(
    kernel: Any,
    *,
    arch: str = "sm_90a",
    ensure: str | Iterable[str] = (),
    strict: bool = False,
    deny_warnings: bool = False,
    fixes: bool = True,
    run: bool = True,
    time_limit: int = USUAL_TIME_LIMIT,
) -> Checked:
    """Stands in for a Triton or Gluon kernel: `check(kernel)[grid](...)` takes what the kernel's own launch does.

    Arrays on the host stand for device tensors. The kernel is compiled for `arch`, proved for every schedule, and run,
    so that its outputs are written in place unless `run` is false. `ensure` says what it computes, in the names of its
    parameters. The other keywords are those of `atomcheck.verify`, and each configuration has its own time limit.
    """
    base = Request(b"", b"", arch=arch, strict=bool(strict), time_limit=integer(time_limit, "time_limit"))
    return Checked(kernel, base, names(ensure, "ensure"), bool(deny_warnings), bool(fixes), bool(run))
