"""The `pwsc` command. Only click loads at first; a command imports the rest when it runs."""

import gc

from pwsc.cli.commands import pwsc
from pwsc.cli.failure import stop_promptly_on_interrupt

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    stop_promptly_on_interrupt()
    # Loading numba makes so many lasting objects that scanning them, then and at exit, slows a small solve.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        pwsc(prog_name="pwsc")
    finally:
        gc.freeze()
