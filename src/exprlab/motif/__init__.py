"""Promoter motifs that explain expression, and words that are unusual in DNA."""

from exprlab.motif.groups import enrich
from exprlab.motif.matrix import KnownMotifs, Matrix
from exprlab.motif.promoters import Promoters, cut_promoters
from exprlab.motif.result import HeldOut, Motifs
from exprlab.motif.search import find
from exprlab.motif.values import explain
from exprlab.motif.words import Words, count_words

__all__ = [
    "HeldOut",
    "KnownMotifs",
    "Matrix",
    "Motifs",
    "Promoters",
    "Words",
    "count_words",
    "cut_promoters",
    "enrich",
    "explain",
    "find",
]
