"""``exprlab unmix``."""

from dataclasses import replace
from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.mixture.options import SignatureFiles, UnmixOptions


def command(
    table: Path, /, *, files: SignatureFiles, options: UnmixOptions, reading: Reading, run: Session
) -> Result:
    """Split mixed samples into the fractions and pure profiles of their cell types.

    Say what is known with one of --signature, --fractions, --markers and --types.

    Parameters
    ----------
    table
        The mixtures, genes × samples. For logarithms, give --scale.
    """
    if files.pure is not None and options.changed("fractions", "markers", "types"):
        raise InputError(
            "--pure builds a signature, so it cannot go with --fractions, --markers or --types."
        )
    data = run.read(table, reading)
    if files.signature is not None:
        from exprlab.io.signatures import load_signature

        options = replace(options, signature=load_signature(files.signature, files))
    elif files.pure is not None:
        from exprlab.normalize.scales import to_linear

        to_linear(data)  # An undeclared logarithm must ask for --scale, not --signature-scale.
        options = replace(
            options, signature=exprlab.mixture.build_signature(data, label=files.pure)
        )
    return exprlab.mixture.unmix(data, **options.keywords())
