"""Penalties for elements that several chosen sets hold."""

from collections.abc import Callable
from typing import TypeAlias

from attrs import field, frozen

from pwsc.core.arrays import Indices, non_negative
from pwsc.core.system import SetSystem


@frozen
class KeepHighest:
    """Charge `scale` times each weight of an element but its highest. At scale 1 only the highest counts."""

    scale: float = field(default=1.0)

    def __attrs_post_init__(self) -> None:
        non_negative(self.scale, "scale")


@frozen
class Disjoint:
    """No two chosen sets may share an element."""


OverlapFunction: TypeAlias = Callable[[SetSystem, Indices], float]
Overlap: TypeAlias = KeepHighest | Disjoint | OverlapFunction
