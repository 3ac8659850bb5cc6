from .auto import Auto as Auto
from .branch_and_bound import BranchAndBound as BranchAndBound
from .cp_sat import CpSat as CpSat
from .exhaustive import Exhaustive as Exhaustive
from .greedy import Greedy as Greedy
from .grow_shrink import GrowShrink as GrowShrink
from .local_search import LocalSearch as LocalSearch
from .tree_dp import TreeDP as TreeDP
