"""Chains of methods."""

from exprlab.study.differences import find_differences
from exprlab.study.power import Power, plan_rhythm
from exprlab.study.result import Study
from exprlab.study.whole import run

__all__ = ["Power", "Study", "find_differences", "plan_rhythm", "run"]
