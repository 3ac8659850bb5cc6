"""Giving a problem the names that its file uses."""

from collections.abc import Hashable, Sequence

from pwsc.core.problem import Problem


def named(
    problem: Problem, sets: Sequence[Hashable] | None = None, elements: Sequence[Hashable] | None = None
) -> Problem:
    """For a problem just built from arrays. By default names count from 1, as benchmark files do."""
    system = problem.system
    system.set_names = range(1, system.n_sets + 1) if sets is None else sets
    system.element_names = range(1, system.n_elements + 1) if elements is None else elements
    return problem.replace()
