"""Reading and writing files."""

from exprlab.io.inspection import Inspection, inspect
from exprlab.io.lists import read_list
from exprlab.io.reader import read
from exprlab.io.scanner import read_spots
from exprlab.io.writer import write

__all__ = ["Inspection", "inspect", "read", "read_list", "read_spots", "write"]
