"""Background correction, normalization and imputation."""
