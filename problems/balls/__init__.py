"""The parts of `BallCover`: distances, candidate centres, weight profiles and the set system."""
