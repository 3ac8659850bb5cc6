"""One solve in progress: the best answer and bound so far, the clock and the random numbers."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np
from attrs import evolve

from pwsc.core.arrays import Indices
from pwsc.core.infeasibility import failure
from pwsc.core.model import WORST_SCORE
from pwsc.core.problem import Problem
from pwsc.core.result import Progress, Result, explain
from pwsc.core.rows import Ranking

_SECONDS_BETWEEN_REPORTS = 0.1


class Run:
    """What a solver reports to. Scores and bounds here are utilities: higher is better, also for costs.

    Attributes:
        best: The best choice offered so far that keeps the options, or None. It starts as the user's `start`.
        score: Its score. It may still leave elements unserved; `has_solution` tells.
        bound: The lowest upper bound so far: inf if there is none, -inf if the problem is proved infeasible.
        start: The user's starting sets, which may be too few or otherwise infeasible, or None.
        certify: Whether the user wants a bound.
    """

    def __init__(
        self,
        problem: Problem,
        time_limit: float | None = None,
        seed: int | None = 0,
        start: Indices | None = None,
        certify: bool = True,
        progress: Callable[[Progress], object] | None = None,
    ) -> None:
        self._began = perf_counter()
        self._deadline = np.inf if time_limit is None else self._began + time_limit
        self._progress, self._next_report = progress, 0.0
        self._is_stopped = False
        self._history: list[Progress] = []
        self._ranking: Ranking | None = None
        self._lock = threading.RLock()
        self.problem, self.start, self.certify = problem, start, certify
        self.rng = np.random.default_rng(seed)
        self.best: Indices | None = None
        self.score, self.bound = WORST_SCORE, np.inf
        if start is not None:
            self.offer(start)

    @property
    def has_solution(self) -> bool:
        return self.score.served == 0

    @property
    def incumbent(self) -> float:
        """The utility to beat: -inf until there is a feasible choice."""
        return self.score.utility if self.has_solution else -np.inf

    @property
    def is_timed(self) -> bool:
        return self._deadline < np.inf

    def seconds_left(self) -> float:
        """Infinite without a time limit."""
        return 0.0 if self._is_stopped else max(0.0, self._deadline - perf_counter())

    def is_proved(self) -> bool:
        """Whether the bound has met the best answer, or shown that there is none."""
        return self.bound <= self.incumbent

    def should_stop(self) -> bool:
        """Whether time is up or nothing is left to find. Call it often: it also reports progress."""
        self._report()
        return self.is_proved() or self.seconds_left() == 0

    def stop(self) -> None:
        """End the solve as if time were up."""
        self._is_stopped = True

    @contextmanager
    def time_share(self, share: float) -> Iterator[None]:
        """Within the block, only this share of the remaining time is left."""
        deadline = self._deadline
        self._deadline = min(deadline, perf_counter() + share * self.seconds_left())
        try:
            yield
        finally:
            self._deadline = deadline

    def offer(self, chosen: Any, ranked: bool = False) -> bool:
        """Score these set indices and keep them if they are allowed and the best so far.

        Returns whether they were kept. `ranked` keeps their order in the result.
        """
        model = self.problem.model
        sets = np.array(chosen if isinstance(chosen, np.ndarray) else list(chosen), np.int64)
        ascending = np.sort(sets)
        if len(sets) and (ascending[0] < 0 or ascending[-1] >= model.n_sets or not np.diff(ascending).all()):
            raise ValueError(
                f"a solver must offer distinct set indices below {model.n_sets}, not {sets.tolist()}"
            )
        sets = sets if ranked else ascending
        if np.array_equal(sets, self.best) or model.violation(sets):  # type: ignore[arg-type]
            return False
        ranking = model.rows.rank(sets, 1)
        score = model.score_values(model.values(ranking), ascending)
        with self._lock:
            if score <= self.score:
                return False
            self.best, self.score, self._ranking = sets, score, ranking
            self._record()
        return True

    def tighten(self, bound: float) -> None:
        """Report that no choice has a utility above both `bound` and the best so far."""
        with self._lock:
            if bound < self.bound:
                self.bound = float(bound)
                self._record()

    def result(self, solver: str) -> Result:
        if self.best is None or not self.has_solution:
            raise failure(self.problem, self.best, solver, is_proved=self.is_proved())
        final = self._snapshot()
        if self._progress:
            self._progress(final)
        answer = explain(self.problem, self.best, self._ranking)
        history = (*self._history, final)
        return evolve(
            answer,
            objective=self.problem.in_own_terms(self.incumbent),
            bound=final.bound,
            solver=solver,
            seconds=final.seconds,
            history=history,
        )

    def _snapshot(self) -> Progress:
        def reported(utility: float) -> float | None:
            return self.problem.in_own_terms(utility) if abs(utility) < np.inf else None

        bound = max(self.bound, self.incumbent)
        return Progress(perf_counter() - self._began, reported(self.incumbent), reported(bound))

    def _record(self) -> None:
        if self.has_solution:
            self._history.append(self._snapshot())
            self._report()

    def _report(self) -> None:
        if self._progress and perf_counter() >= self._next_report:
            with self._lock:
                self._next_report = perf_counter() + _SECONDS_BETWEEN_REPORTS
                self._progress(self._snapshot())
