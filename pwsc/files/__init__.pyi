from .formats import read_problem as read_problem
