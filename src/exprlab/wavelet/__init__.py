"""Wavelet analysis of evenly sampled time courses."""

from exprlab.wavelet.analysis import analyse
from exprlab.wavelet.comparison import CurveAnova
from exprlab.wavelet.decomposition import Transform
from exprlab.wavelet.result import WaveletAnalysis
from exprlab.wavelet.steps import denoise, estimate_variance, map_periods, transform

__all__ = [
    "CurveAnova",
    "Transform",
    "WaveletAnalysis",
    "analyse",
    "denoise",
    "estimate_variance",
    "map_periods",
    "transform",
]
