"""The ``exprlab`` command."""

from exprlab.cli.app import main

__all__ = ["main"]
