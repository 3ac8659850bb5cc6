"""Pick the best k sets from a weighted set system, with a bound on how far from optimal the answer is."""

from pathlib import Path

import lazy_loader

__version__ = "0.1.0"

# In a checkout, solvers/ and problems/ lie beside this package instead of inside it.
if not (Path(__file__).parent / "solvers").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

# The names in __init__.pyi load on first use, so that `pwsc --help` does not wait for numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
