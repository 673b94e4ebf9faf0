"""``exprlab run``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.mixture.options import SignatureFiles
from exprlab.study.options import StudyOptions


def command(
    table: Path,
    /,
    *,
    options: StudyOptions,
    files: SignatureFiles,
    reading: Reading,
    run: Session,
) -> Result:
    """Run the whole study, and tell it in one report.

    A time course gets rhythms and a network, or else its responses. Groups without times get
    differences and markers. Each further input adds its stage.

    Parameters
    ----------
    table
        Genes × samples, or a targets file of scanner files.
    """
    data, keywords = run.read_arrays(table, reading), options.keywords()
    if files.signature is not None:
        from exprlab.io.signatures import load_signature

        keywords["signature"] = load_signature(files.signature, files)
    elif files.pure is not None:
        raise InputError("--pure names a column of the samples or cells of --signature. Give both.")
    return exprlab.study.run(data, **keywords)
