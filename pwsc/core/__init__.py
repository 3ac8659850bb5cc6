"""The model that solvers and problems share. It imports neither."""
