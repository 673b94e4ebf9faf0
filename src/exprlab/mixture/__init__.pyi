from .deconvolution import unmix as unmix
from .reference import build_signature as build_signature
from .result import Unmixing as Unmixing
