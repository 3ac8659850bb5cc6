from .ball_cover import BallCover as BallCover
from .facility_location import FacilityLocation as FacilityLocation
from .kmeans_outliers import KMeansOutliers as KMeansOutliers
from .max_coverage import MaxCoverage as MaxCoverage
from .p_median import PMedian as PMedian
from .set_cover import SetCover as SetCover
from .uncertain.cover import UncertainCover as UncertainCover
from .uncertain.objects import UncertainObjects as UncertainObjects
