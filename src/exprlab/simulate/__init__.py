"""Data with known truth."""

from exprlab.simulate.compare import compare_data
from exprlab.simulate.diff import diff_data
from exprlab.simulate.markers import markers_data
from exprlab.simulate.motifs import motifs_data
from exprlab.simulate.network import network_data
from exprlab.simulate.normalize import normalize_data
from exprlab.simulate.pbn import pbn_data, random_pbn
from exprlab.simulate.resync import resync_data
from exprlab.simulate.rhythm import rhythm_data
from exprlab.simulate.simulation import Simulation
from exprlab.simulate.unmix import unmix_data
from exprlab.simulate.wavelet import wavelet_data

__all__ = [
    "Simulation",
    "compare_data",
    "diff_data",
    "markers_data",
    "motifs_data",
    "network_data",
    "normalize_data",
    "pbn_data",
    "random_pbn",
    "resync_data",
    "rhythm_data",
    "unmix_data",
    "wavelet_data",
]
