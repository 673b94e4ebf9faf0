"""Write a result to its folder."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path, PurePosixPath

from exprlab._data.result import Result
from exprlab._runtime.progress import track
from exprlab.io.tables.tsv import write_tsv
from exprlab.report.exports import exported_files
from exprlab.report.folder import RECORD, check_folder, hash_files, list_files, staged_folder
from exprlab.report.record import record_text


def write(
    result: Result,
    out: str | PathLike[str],
    *,
    force: bool = False,
    report: bool = True,
    xlsx: bool = False,
    figures: str | PathLike[str] | None = None,
    arguments: Sequence[str] | None = None,
) -> Path:
    """Write a result's tables, ``run.json`` and ``report.html``, and return the folder.

    Parameters
    ----------
    result
        What any analysis returned.
    out
        A new or empty folder. If writing fails, it is left as it was.
    force
        Replace an earlier exprlab result. A folder with other or edited files is still refused.
    report
        Write ``report.html``.
    xlsx
        Also write the tables as ``tables.xlsx``.
    figures
        Also save the figures in this folder, as `save_figures` does. It may lie within ``out``.
    arguments
        The command line that made the result, for ``exprlab rerun``.
    """
    folder = Path(out)
    inputs = [Path(file.path) for file in result.provenance.inputs]
    check_folder(folder, force=force, inputs=inputs)
    within = None if figures is None else figures_within(Path(figures), folder, force=force)
    parts = list(_parts(result, PurePosixPath()))
    tables = {
        str(place / name): table for place, part in parts for name, table in part.tables().items()
    }
    with staged_folder(folder) as staging:
        for place, part in parts:
            (staging / place).mkdir(exist_ok=True)
            for name, text in exported_files(part).items():
                (staging / place / name).write_text(text, "utf-8", "replace", newline="\n")
        for name, table in track(tables.items(), label="Writing tables", total=len(tables)):
            (staging / name).parent.mkdir(exist_ok=True)
            write_tsv(table, staging / f"{name}.tsv")
        if xlsx:
            from exprlab.io.tables.xlsx import write_xlsx

            write_xlsx(tables, staging / "tables.xlsx")
        if report or figures is not None:
            from exprlab.report.page import render

            (page,) = map(render, track([result], label="Drawing the report", total=1))
        if report:
            (staging / "report.html").write_text(page, "utf-8", "replace")
        if figures is not None:
            from exprlab.report.pictures import draw_figures, write_figures

            (drawn,) = map(draw_figures, track([page], label="Saving figures", total=1))
            write_figures(drawn, Path(figures) if within is None else staging / within, force=force)
        files = hash_files(staging, list_files(staging))
        record = record_text(result, folder=folder, files=files, arguments=arguments)
        # The bytes of a file name that is not UTF-8 become JSON's own escapes, and so read back.
        (staging / RECORD).write_text(record, "utf-8", "backslashreplace")
        # Writing takes time, and the folder may have changed meanwhile.
        check_folder(folder, force=force, inputs=inputs)
    return folder


def figures_within(figures: Path, out: Path, *, force: bool) -> Path | None:
    """Check a folder for figures, and return its place in the result's folder if it has one."""
    from exprlab.report.pictures import check_figures

    inside = figures.resolve().is_relative_to(out.resolve())
    check_figures(figures, force=force or inside)
    return figures.resolve().relative_to(out.resolve()) if inside else None


def _parts(result: Result, place: PurePosixPath) -> Iterator[tuple[PurePosixPath, Result]]:
    yield place, result
    for name, stage in result.stages().items():
        yield from _parts(stage, place / name)
