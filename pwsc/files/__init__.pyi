from .formats import read_problem as read_problem
from .table import Table as Table
from .table_reader import read_table as read_table
from .table_writer import write_table as write_table
