from .deconvolution import unmix as unmix
from .result import Unmixing as Unmixing
from .signature import build_signature as build_signature
