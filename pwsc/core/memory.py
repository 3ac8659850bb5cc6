"""Refusing work that cannot fit, before it starts."""

import psutil

from pwsc.core.errors import TooLargeError

# The rest is left for the input, temporaries and other programs.
_USABLE_SHARE = 0.5


def memory_shortage(n_bytes: float, what: str) -> str | None:
    """Why `what` does not fit in this machine's memory, or None if it does."""
    limit = _USABLE_SHARE * psutil.virtual_memory().total
    if n_bytes <= limit:
        return None
    return (
        f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and the limit here is {limit / 1e9:,.1f} GB"
    )


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    if shortage := memory_shortage(n_bytes, what):
        raise TooLargeError(f"{shortage}; {way_out}")
