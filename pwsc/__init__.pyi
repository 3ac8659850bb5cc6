from . import estimators as estimators
from . import files as files
from . import plots as plots
from . import problems as problems
from . import solvers as solvers
from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .core.block import Block as Block
from .core.errors import InfeasibleError as InfeasibleError
from .core.errors import NoSolutionFoundError as NoSolutionFoundError
from .core.errors import TooLargeError as TooLargeError
from .core.errors import UnsupportedProblemError as UnsupportedProblemError
from .core.overlap import Disjoint as Disjoint
from .core.overlap import KeepHighest as KeepHighest
from .core.problem import Problem as Problem
from .core.result import Progress as Progress
from .core.result import Result as Result
from .core.run import Run as Run
from .core.solver import Solver as Solver
from .core.system import SetSystem as SetSystem
from .solving import solve as solve
from .sweeping import Sweep as Sweep
from .sweeping import sweep as sweep

__version__: str
