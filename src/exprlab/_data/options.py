"""Choices about a table that options offer. They stand apart so that ``--help`` needs no NumPy."""

from typing import Literal, TypeAlias

DeclaredScale: TypeAlias = Literal["counts", "linear", "log2", "ln", "log10", "ct"]
CollapseRule: TypeAlias = Literal["auto", "sum", "mean", "median", "highest"]
