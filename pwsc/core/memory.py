"""Refusing work that cannot fit, before it starts."""

import psutil

from pwsc.core.errors import TooLargeError

# The rest is left for the input, temporaries and other programs.
_USABLE_SHARE = 0.5
_BYTES_PER_ITEM = 200
_TOTAL_BYTES = psutil.virtual_memory().total


def memory_shortage(n_bytes: float, what: str) -> str | None:
    """Why `what` does not fit in this machine's memory, or None if it does."""
    limit = _USABLE_SHARE * _TOTAL_BYTES
    if n_bytes <= limit:
        return None
    return (
        f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and the limit here is {limit / 1e9:,.1f} GB"
    )


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    if shortage := memory_shortage(n_bytes, what):
        raise TooLargeError(f"{shortage}; {way_out}")


def require_room_for(n_sets: int, n_elements: int) -> None:
    """Solvers keep a few dozen numbers per set and per element, whatever the members are."""
    what = f"a problem with {n_sets:,} sets and {n_elements:,} elements"
    require_memory(
        _BYTES_PER_ITEM * (n_sets + n_elements), what, "leave out the empty ones, or take a sample"
    )
