"""What atomcheck raises. A refutation is no error: it comes back as a report."""


class InputError(ValueError):
    """Input that atomcheck cannot read. `line` counts from 1, and is 0 where the cause has no place."""

    def __init__(self, cause: str, file: str = "", line: int = 0) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        place = f"{self.file or 'line'}{':' if self.file else ' '}{self.line}" if self.line else self.file
        return f"{place}: {self.cause}" if place else self.cause


class SimulationError(RuntimeError):
    """A GPU would refuse, fault or hang, or atomcheck cannot run the kernel to its end."""


class SimulationWarning(UserWarning):
    """The run ended, but it has a race, or an array may not have been taken as it was meant."""
