from .clusters import plot_balls as plot_balls
from .clusters import plot_clusters as plot_clusters
from .clusters import plot_uncertain as plot_uncertain
from .curves import plot_comparison as plot_comparison
from .curves import plot_progress as plot_progress
from .curves import plot_sweep as plot_sweep
from .sites import plot_loads as plot_loads
from .sites import plot_sites as plot_sites
