"""Reading and writing files."""

from exprlab.io.reader import read

__all__ = ["read"]
