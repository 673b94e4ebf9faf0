"""Finds the module that describes a kind of result."""

import re
from importlib import import_module

from exprlab._data.result import Result


def paragraphs_of(result: Result | None) -> list[str]:
    if result is None:
        return []
    kind = re.sub(r"(?<!^)(?=[A-Z])", "_", type(result).__name__).lower()
    return list(import_module(f"exprlab.report.methods.{kind}").paragraphs(result))
