"""Reading and writing files. Each reader loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exprlab.io.cells import read_budding, read_dna_content, read_population
    from exprlab.io.fasta import read_promoters, read_sequences, read_upstream
    from exprlab.io.gene_priors import read_priors
    from exprlab.io.gmt import read_gene_sets
    from exprlab.io.inspection import Inspection, inspect
    from exprlab.io.lists import read_list
    from exprlab.io.marker_model import read_marker_model
    from exprlab.io.mixtures import read_fractions, read_markers
    from exprlab.io.models import read_dbn, read_pbn, write_network
    from exprlab.io.motifs import read_motifs
    from exprlab.io.networks import read_edges, read_network
    from exprlab.io.reader import read
    from exprlab.io.scanner import read_spots
    from exprlab.io.writer import write

__all__ = [
    "Inspection",
    "inspect",
    "read",
    "read_budding",
    "read_dbn",
    "read_dna_content",
    "read_edges",
    "read_fractions",
    "read_gene_sets",
    "read_list",
    "read_marker_model",
    "read_markers",
    "read_motifs",
    "read_network",
    "read_pbn",
    "read_population",
    "read_priors",
    "read_promoters",
    "read_sequences",
    "read_spots",
    "read_upstream",
    "write",
    "write_network",
]

_MODULES = {
    "cells": ("read_budding", "read_dna_content", "read_population"),
    "fasta": ("read_promoters", "read_sequences", "read_upstream"),
    "gene_priors": ("read_priors",),
    "gmt": ("read_gene_sets",),
    "inspection": ("Inspection", "inspect"),
    "lists": ("read_list",),
    "marker_model": ("read_marker_model",),
    "mixtures": ("read_fractions", "read_markers"),
    "models": ("read_dbn", "read_pbn", "write_network"),
    "motifs": ("read_motifs",),
    "networks": ("read_edges", "read_network"),
    "reader": ("read",),
    "scanner": ("read_spots",),
    "writer": ("write",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"exprlab.io.{module}"), name)
    raise AttributeError(f"module 'exprlab.io' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
