"""Reading and writing files. Each reader loads on first use."""

from typing import TYPE_CHECKING

from exprlab._core.lazy import lazy_exports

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

_HOMES = {
    "Inspection": "inspection",
    "inspect": "inspection",
    "read": "reader",
    "read_budding": "cells",
    "read_dbn": "models",
    "read_dna_content": "cells",
    "read_edges": "networks",
    "read_fractions": "mixtures",
    "read_gene_sets": "gmt",
    "read_list": "lists",
    "read_marker_model": "marker_model",
    "read_markers": "mixtures",
    "read_motifs": "motifs",
    "read_network": "networks",
    "read_pbn": "models",
    "read_population": "cells",
    "read_priors": "gene_priors",
    "read_promoters": "fasta",
    "read_sequences": "fasta",
    "read_spots": "scanner",
    "read_upstream": "fasta",
    "write": "writer",
    "write_network": "models",
}

__getattr__, __dir__ = lazy_exports(__name__, __all__, _HOMES)
