"""The options of unmixing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from exprlab._data.options import DeclaredScale
from exprlab._prepare.options import (
    baseline_option,
    covariates_option,
    group_option,
    subject_option,
)
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import (
    COLUMN,
    Options,
    Range,
    Typed,
    option,
    seed_option,
    split_list,
    split_pair,
)

if TYPE_CHECKING:
    import pandas as pd

    from exprlab._data.convert import ExpressionLike

Method: TypeAlias = Literal["shrunken", "least-squares", "nnls", "huber", "huber-rlm"]
Interval: TypeAlias = Literal["moderated", "pooled", "bootstrap"]
Markers: TypeAlias = "Mapping[str, Sequence[str]] | pd.DataFrame"

MAX_TYPES, MAX_SIGNATURE_TYPES = 50, 100
"""Time and memory grow with the square of their number."""


def _number_of_types(keyword: str, types: object) -> int | Literal["auto"]:
    text = str(types).strip().casefold() if isinstance(types, str | Integral) else ""
    if text == "auto":
        return "auto"
    if not (text.isdecimal() and len(text) < 5 and 2 <= int(text) <= MAX_TYPES):
        raise InputError(
            f"{flag(keyword)} must be auto or a number from 2 to {MAX_TYPES}, not {types}."
        )
    return int(text)


def _parse_yields(keyword: str, text: str) -> dict[str, float]:
    pairs = [split_pair(keyword, item) for item in split_list(text)]
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"{flag(keyword)} names a type twice in '{text}'. Give each one number.")
    try:
        return {name: float(number) for name, number in pairs}
    except ValueError as error:
        raise InputError(f"{flag(keyword)} takes TYPE=NUMBER,TYPE=NUMBER, not '{text}'.") from error


@dataclass(frozen=True, kw_only=True)
class UnmixOptions(Options):
    """The options of ``unmix``."""

    signature: "ExpressionLike | None" = option(
        None, "Genes × types, as from `build_signature`. Gives fractions.", typed=None
    )
    fractions: "pd.DataFrame | None" = option(
        None,
        "A row per sample and a column per type, summing to 1 or 100. Gives profiles.",
        typed=Typed(reader="read_fractions"),
    )
    markers: "Markers | None" = option(
        None,
        "Genes that one type alone expresses, listed by type or in columns gene and type. Gives "
        "fractions and profiles.",
        typed=Typed(reader="read_markers"),
    )
    types: int | Literal["auto"] | None = option(
        None,
        "The number of types to discover, or auto to choose it by cross-validation. Gives "
        "fractions and profiles.",
        convert=_number_of_types,
        typed=Typed(type=str, metavar="K|auto"),
    )
    yields: Mapping[str, float] | None = option(
        None,
        "With a signature, each type's relative RNA per cell. Fractions become shares of cells.",
        typed=Typed(metavar="TYPE=X,...", parse=_parse_yields),
    )
    method: Method = option(
        "shrunken",
        "How to estimate profiles. shrunken is always positive; huber resists outliers, also at "
        "high leverage; huber-rlm is the variant of R's MASS.",
    )
    interval: Interval = option(
        "moderated", "How to estimate the noise in the intervals of profiles."
    )
    misfit: bool = option(
        True,
        "Whether intervals also allow for misfit, such as mixing that is not quite linear.",
        typed=Typed(flags=("--noise-only",), hint="Let intervals cover noise alone."),
    )
    confidence: float = option(
        0.9, "The intended coverage of the intervals.", within=Range(0.5, 0.999)
    )
    refine: bool = option(False, "Treat the fractions as measured with error, and improve them.")
    candidates: "Mapping[str, pd.DataFrame] | None" = option(
        None,
        "Other tables of fractions, to compare with the given one by cross-validation.",
        typed=Typed(reader="read_fractions", repeated=True, hint="May be repeated."),
    )
    group: str | None = group_option(
        "Compare the groups in this column of the sample sheet: in their fractions, in their genes "
        "with and without composition, and within each type."
    )
    baseline: str | float | None = baseline_option()
    covariates: Sequence[str] = covariates_option()
    subject: str | None = subject_option()
    moderated: bool = option(
        True,
        "Whether the tests within types learn from all genes about noise, curvature and the "
        "samples' scales, or are plain t-tests on the values as they are, as in TOAST.",
        typed=Typed(
            flags=("--plain-test",),
            hint="Test the values as they are, each gene with its own variance, as TOAST and "
            "csSAM do.",
        ),
    )
    seed: int = seed_option()

    def check(self) -> None:
        if self.group is None and (idle := self.changed("baseline", "covariates", "moderated")):
            raise InputError(
                f"{flag(idle[0])} needs {flag('group')}, the column that holds the groups."
            )

    def require_one_source(self) -> None:
        """Refuse all but one kind of knowledge. The command adds its signature after `check`."""
        given = self.changed("fractions", "signature", "markers", "types")
        if len(given) != 1:
            got = f", not {' and '.join(map(flag, given))} together" if given else ""
            raise InputError(
                f"Say what is known with one of {flag('fractions')}, {flag('signature')}, "
                f"{flag('markers')} or {flag('types')} (a number, or auto){got}."
            )
        needs = {"refine": "fractions", "candidates": "fractions", "yields": "signature"}
        for keyword, source in needs.items():
            if getattr(self, keyword) and given != [source]:
                raise InputError(f"{flag(keyword)} works only with {flag(source)}. Leave it out.")
        if given == ["signature"] and (idle := self.changed("method", "interval", "misfit")):
            raise InputError(
                f"{flag(idle[0])} is for estimating profiles, which a {flag('signature')} already "
                "gives. Leave it out."
            )


@dataclass(frozen=True, kw_only=True)
class SignatureFiles(Options):
    """Where the command finds a signature, or the pure samples to build one from."""

    signature: Path | None = option(
        None,
        "A row per gene and a column per type; or pure samples or single cells (h5ad) to average "
        "by type. Gives fractions.",
    )
    signature_scale: DeclaredScale | None = option(
        None, "The scale of the signature. By default it is inferred."
    )
    signature_layer: str | None = option(
        None, "The layer of an h5ad signature to use in place of X, or raw."
    )
    signature_samples: Path | None = option(None, "The sample sheet of the signature's columns.")
    pure: str | None = option(
        None,
        "Average pure samples or single cells by this column of their sheet, or of the h5ad. They "
        "are those of the signature or, without one, the samples of the table that have a label.",
        typed=COLUMN,
    )

    def check(self) -> None:
        about = self.changed("signature_scale", "signature_layer", "signature_samples")
        if self.signature is None and about:
            raise InputError(f"{flag(about[0])} and its like need a {flag('signature')}.")
        if self.signature_samples and self.pure is None:
            raise InputError(
                f"With {flag('signature_samples')}, give {flag('pure')}, the column that names "
                "the types."
            )
