"""Unmix heterogeneous samples, from whatever is known about them."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal, get_args

import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._runtime.errors import InputError, flag, require_choice
from exprlab._runtime.parallel import generator
from exprlab.mixture import routes
from exprlab.mixture.differences import compare_within_types, confounding_warnings, group_labels
from exprlab.mixture.inputs import MAX_TYPES, Markers, linear_values
from exprlab.mixture.profiles import Interval, Method, Settings
from exprlab.mixture.result import Unmixing


def unmix(
    data: ExpressionLike,
    *,
    fractions: pd.DataFrame | None = None,
    signature: ExpressionLike | None = None,
    markers: Markers | None = None,
    types: int | Literal["auto"] | None = None,
    method: Method = "shrunken",
    interval: Interval = "moderated",
    confidence: float = 0.9,
    refine: bool = False,
    candidates: Mapping[str, pd.DataFrame] | None = None,
    yields: Mapping[str, float] | None = None,
    group: str | None = None,
    baseline: str | None = None,
    moderated: bool = True,
    seed: int = 0,
) -> Unmixing:
    """Estimate the cell types' fractions in each sample, their pure profiles, or both.

    Each sample is taken to be a blend of fixed profiles on the linear scale, to which the values
    are converted. Fractions are shares of the RNA signal. Intervals cover noise, not the bias of
    a platform. In R, this is the work of csSAM, CIBERSORT, DSA, linseed and TOAST.

    Give exactly one of ``fractions``, ``signature``, ``markers`` and ``types``.

    Parameters
    ----------
    data
        The mixtures. The base of a logarithm must have been declared.
    fractions
        Samples × types, summing to 1 or to 100.
    signature
        Genes × types, as from `build_signature`.
    markers
        Genes that only one type expresses: ``{type: [genes]}``, or columns ``gene`` and ``type``.
    types
        The number of types to discover, or ``"auto"`` to choose it by cross-validation.
    method
        For profiles: ``shrunken`` (positive, and the most accurate), ``least-squares``, ``nnls``,
        ``huber`` (resists outliers, also at high leverage) or ``huber-rlm`` (as ``MASS::rlm``).
    interval
        For profiles: ``moderated``, ``pooled`` or ``bootstrap``.
    confidence
        The intended coverage of the intervals, from 0.5 to 0.999.
    refine
        Treat ``fractions`` as measured with error, and improve them.
    candidates
        Other tables of fractions, by name, to compare with ``fractions`` by cross-validation.
    yields
        With a signature, each type's relative RNA per cell. Fractions become shares of cells.
    group, baseline
        Test within each type for differences between the levels of this fact about the samples.
        By default, the baseline is the level named like a control, or else the first.
    moderated
        Whether those tests share information between genes, about their noise and the samples'
        scales, or are plain t-tests on the values as they are, as in TOAST.
    seed
        For the intervals that resample.

    Examples
    --------
    >>> from exprlab.simulate.unmix import unmix_data
    >>> simulation = unmix_data(n_genes=1000, n_types=3)
    >>> unmix(simulation.data, types="auto").fractions.columns.tolist()
    ['type_1', 'type_2', 'type_3']
    """
    known = {"fractions": fractions, "signature": signature, "markers": markers, "types": types}
    route = _route(known, refine=refine, candidates=candidates, yields=yields)
    settings = _settings(method, interval, confidence, seed, route)
    given = as_expression(data)
    if group is None and (baseline is not None or not moderated):
        option = "--baseline" if moderated else "--plain-test"
        raise InputError(f"{option} needs {flag('group')}, the column that holds the groups.")
    labels = None if group is None else group_labels(given, group, baseline)
    linear = linear_values(collapse(given) if signature is not None else given)
    signal = None
    if signature is not None:
        result, signal = routes.from_signature(linear, as_expression(signature), yields, confidence)
    elif fractions is not None:
        result = routes.from_fractions(linear, fractions, candidates or {}, refine, settings)
    elif markers is not None:
        result = routes.from_markers(linear, markers, settings)
    else:
        result = routes.from_nothing(linear, _number_of_types(types), settings)
    parameters: dict[str, Any] = {"confidence": confidence, "types": types, "refine": refine}
    if signature is None:
        parameters |= {"method": method, "interval": interval}
    else:
        parameters["yields"] = {name: float(x) for name, x in (yields or {}).items()}
    if labels is not None:
        baseline = labels.cat.categories[0]
        design = result.fractions if signal is None else signal
        result = _with_differences(result, linear, design, labels, moderated)
        parameters |= {"group": group, "baseline": baseline, "moderated": moderated}
    record = result.provenance.add(parameters=parameters, seed=seed)
    return _in_order(replace(result, provenance=record, data=given), given.values.columns)


def _route(known: Mapping[str, object], **options: object) -> str:
    given = [name for name, value in known.items() if value is not None]
    if len(given) != 1:
        got = f", not {' and '.join(f'--{name}' for name in given)} together" if given else ""
        raise InputError(
            f"Say what is known with one of {flag('fractions')}, {flag('signature')}, "
            f"{flag('markers')} or {flag('types')} (a number, or auto){got}."
        )
    needs = {"refine": "fractions", "candidates": "fractions", "yields": "signature"}
    for option, route in needs.items():
        if options[option] and route != given[0]:
            raise InputError(f"--{option} works only with --{route}. Leave it out.")
    return given[0]


def _settings(
    method: Method, interval: Interval, confidence: float, seed: int, route: str
) -> Settings:
    require_choice("method", method, get_args(Method))
    require_choice("interval", interval, get_args(Interval))
    if route == "signature" and (method, interval) != ("shrunken", "moderated"):
        raise InputError(
            f"{flag('method')} and {flag('interval')} are for estimating profiles, which a "
            f"{flag('signature')} already gives. Leave them out."
        )
    if not (isinstance(confidence, Real) and 0.5 <= confidence <= 0.999):
        raise InputError(
            f"{flag('confidence')} must be from 0.5 to 0.999, such as 0.9, not {confidence}."
        )
    generator(seed)
    return Settings(method, interval, confidence, seed)


def _number_of_types(types: object) -> int | Literal["auto"]:
    text = str(types).strip().casefold() if isinstance(types, str | Integral) else ""
    if text == "auto":
        return "auto"
    if not (text.isdecimal() and len(text) < 5 and 2 <= int(text) <= MAX_TYPES):
        raise InputError(
            f"{flag('types')} must be auto or a number from 2 to {MAX_TYPES}, not {types}."
        )
    return int(text)


def _with_differences(
    result: Unmixing,
    data: Expression,
    fractions: pd.DataFrame,
    labels: pd.Series,
    moderated: bool,
) -> Unmixing:
    labels = labels[labels.index.isin(fractions.dropna().index)].sort_index()
    left_out = fractions.index.difference(labels.index)
    estimated = result.known != "fractions" or not result.measured.empty
    tests, steps = compare_within_types(
        data, fractions, labels, moderated=moderated, estimated=estimated
    )
    if len(left_out):
        steps.append(f"{len(left_out)} samples without a group or fractions were not compared.")
    warnings = confounding_warnings(fractions, labels) if result.known == "nothing" else []
    record = result.provenance.add(steps=steps, warnings=warnings)
    return replace(result, differences=tests, provenance=record)


def _in_order(result: Unmixing, samples: pd.Index) -> Unmixing:
    """Put the samples back in the order of the user's table."""
    places = samples.get_indexer(result.intervals["sample"])
    order = pd.Series(places).replace(-1, len(samples)).argsort(kind="stable")
    return replace(
        result,
        fractions=result.fractions.loc[samples],
        intervals=result.intervals.iloc[order].reset_index(drop=True),
        mixtures=result.mixtures.take_samples(result.fractions.index.get_indexer(samples)),
        fit=result.fit.loc[samples] if len(result.fit) else result.fit,
        measured=result.measured.loc[samples] if len(result.measured) else result.measured,
    )
