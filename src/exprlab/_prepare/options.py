"""The options that analyses pass on to `prepare`, so that they mean the same in each."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from exprlab._runtime.options import COLUMN, NAMES, Typed, as_names, option
from exprlab.normalize.options import Between

if TYPE_CHECKING:
    from exprlab._data.genes import GeneSets


def group_option(help: str, typed: Typed = COLUMN) -> str | None:
    """Declare ``group``."""
    return option(None, help, typed=typed)


def baseline_option() -> str | float | None:
    """Declare ``baseline``."""
    return option(
        None,
        "The group that the others are compared with. By default one named like a control, or "
        "else the first.",
        typed=Typed(type=str),
    )


def covariates_option(
    help: str = "Columns of the sample sheet to allow for, such as a batch or age.",
) -> Sequence[str]:
    """Declare ``covariates``."""
    return option((), help, convert=as_names, typed=NAMES)


def subject_option() -> str | None:
    """Declare ``subject``. In a command, it is the one among the options for reading."""
    return option(
        None,
        "The column that names the unit that was sampled repeatedly, such as a patient. By "
        "default it is found from the sheet and the data.",
        typed=COLUMN,
    )


def gene_sets_option(help: str) -> "GeneSets | Mapping[str, Sequence[str]] | None":
    """Declare ``gene_sets``."""
    return option(None, help, typed=Typed(reader="read_gene_sets", hint="A GMT file."))


def between_option() -> Between | None:
    """Declare ``between``."""
    return option(
        None,
        "How to normalize between samples. By default as normalize does, but logs stay as they "
        "are unless they plainly need it. With none, the values stay as they were measured.",
    )
