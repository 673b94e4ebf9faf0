"""Classes of Boolean functions: membership tests, sampling and fitting."""
