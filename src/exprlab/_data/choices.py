"""Choices that commands and methods share. They live here so that ``--help`` imports no method."""

from typing import Literal, TypeAlias

Background: TypeAlias = Literal["none", "subtract", "half", "minimum", "normexp"]
Within: TypeAlias = Literal[
    "none", "median", "loess", "print-tip", "control", "composite", "rank-invariant"
]
Between: TypeAlias = Literal[
    "none",
    "scale",
    "quantile",
    "a-quantile",
    "cyclic-loess",
    "pairwise-loess",
    "anova",
    "vsn",
    "tmm",
]
Impute: TypeAlias = Literal["none", "auto", "knn", "covariance"]
Correction: TypeAlias = Literal["bh", "by", "storey", "bonferroni"]
