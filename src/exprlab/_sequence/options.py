"""The limits of a promoter, which options check without importing anything heavy."""

from typing import TYPE_CHECKING

from exprlab._runtime.options import Range

if TYPE_CHECKING:
    pass

LENGTHS = Range(20, 20_000)
