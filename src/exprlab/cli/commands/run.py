"""``exprlab run``."""

from pathlib import Path

import exprlab
from exprlab._data.options import DeclaredScale
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.study.options import StudyOptions


def command(
    table: Path,
    /,
    *,
    signature: Path | None = None,
    signature_scale: DeclaredScale | None = None,
    options: StudyOptions,
    reading: Reading,
    run: Session,
) -> Result:
    """Run the whole study, and tell it in one report.

    A time course gets rhythms, a network and its attractors. Groups without times get
    differences and markers. Each further input adds its stage.

    Parameters
    ----------
    table
        Genes × samples, or a targets file of scanner files.
    signature
        Genes × cell types, to estimate each sample's fractions.
    signature_scale
        The scale of the signature.
    """
    if signature_scale and not signature:
        raise InputError("--signature-scale describes --signature. Give both.")
    data, keywords = run.read_arrays(table, reading), options.keywords()
    if signature:
        keywords["signature"] = exprlab.read(signature, scale=signature_scale)
    return exprlab.study.run(data, **keywords)
