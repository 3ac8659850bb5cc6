"""The ways in which a solve can end without an answer."""


class InfeasibleError(ValueError):
    """It is proved that no choice of sets meets the problem's conditions."""


class NoSolutionFoundError(RuntimeError):
    """The solver found no feasible choice, and no proof that there is none."""


class UnsupportedProblemError(ValueError):
    """The solver cannot take this problem."""


class TooLargeError(MemoryError, ValueError):
    """The work would not fit in memory, and was refused before it began."""
