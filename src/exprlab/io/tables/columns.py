"""What a column's name says about it, and tables that have their samples in rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from exprlab._data.names import is_identifier_header, plain_name
from exprlab._data.samples import SAMPLE_HEADERS
from exprlab._data.times import parse_moment, time_column
from exprlab._runtime.errors import InputError
from exprlab.io.tables.assembly import Draft
from exprlab.io.tables.headers import times_from_names

_ANNOTATION = re.compile(
    r"(gene|transcript|tx|tss|cds|exon|exonic|effective|eff|feature)?"
    r"(chr|chrom|chromosome|seqnames?|start|end|stop|strand|length|width|position|(bio)?type|"
    r"title|description|gccontent)(position|pos|name|bp|kb)?"
    r"|annotation|function|comments?|notes?|remarks?|alias(es)?|synonyms?|status|cluster|index"
    r"|chromosomescaffoldname|copies|coverage|gid|gweight|gorder|unigene|genbank|taxid|rank|score"
    r"|(adj|adjusted|bh|raw)?[pq]val(ue)?(adj)?|padj|fdr|basemean|aveexpr|logcpm|lfcse|stat"
    r"|log\d*fc|(log\d*)?foldchange|mean|average|avg|median|stdev|variance|total|sum"
    r"|bhq|adjp|(row|max|min)(means?|sums?|imum)"
)
_ANNOTATION_PART = re.compile(
    r"(^|[\W_])(p[\W_]?val(ue)?|padj|fdr|log2?fc|log2foldchange|entrez\w*|bead_stderr|avg_nbeads)"
    r"([\W_]|$)|[a-z][\W_]id$",
    re.IGNORECASE,
)
_BESIDE_TESTS = ("t", "b", "f", "lr", "per", "lag", "amp", "period", "phase", "amplitude")
_MEASURES = ("(raw|read)?.?counts?", "(avg.)?signal", "tpm", "[fr]pkm", "cpm", "mean")
_DETAILS = "conf.(lo|hi)|detection|narrays|array.stdev|sd|sem?"
_ERRORS = ("sem", "stdev", "stderr")
_SAMPLE_FACT = re.compile(
    r"series|rep|replicate|batch|group|condition|class|treatment|genotype|subject|sex|age|dose"
    r"|(mouse|animal|patient|donor|individual|subject)(id)?|tissue|(body)?weight"
)


def annotation_headers(header: Sequence[str]) -> list[bool]:
    """Tell which names, such as ``Length`` or ``padj``, head facts about genes.

    >>> annotation_headers(["symbol", "SD", "Length"]), annotation_headers(["Mean", "SD"])
    ([True, False, True], [True, True])
    """
    plain = [plain_name(name) for name in header]
    known = set(plain) - {""}
    # Alone, SD is as likely to be a group of samples.
    spreads = ("sd", "se", "sem", "std") if {"mean", "average", "avg"} & known else ()
    # The t and B of limma stand among its other statistics. Elsewhere they are kinds of cells.
    tested = {"adjpval", "pvalue", "adjp", "bhq"} & known and "a" not in known
    beside = (*spreads, *(_BESIDE_TESTS if tested else ()))
    others = _other_measures(header)
    return [
        bool(_ANNOTATION.fullmatch(word) or _ANNOTATION_PART.search(name))
        or word in beside
        or name in others
        or any(word.endswith(end) and word.removesuffix(end) in known for end in _ERRORS)
        or is_identifier_header(name)
        for name, word in zip(header, plain, strict=True)
    ]


def _other_measures(header: Sequence[str]) -> set[str]:
    """Find columns that give the same samples again, as ``A_fpkm`` does beside ``A_count``."""
    samples: list[dict[str, str]] = []
    for measure in (*_MEASURES, _DETAILS):
        word = re.compile(rf"^(?:{measure})[\W_]+|[\W_]+(?:{measure})$", re.IGNORECASE)
        samples.append({name: word.sub("", name) for name in header if word.search(name)})
    first = next((found for found in samples[:-1] if found), {})
    stems = set(first.values())
    again = (found for found in samples if found is not first and stems <= set(found.values()))
    return {name for found in again for name, stem in found.items() if stem in stems}


def has_samples_in_rows(header: Sequence[str]) -> bool:
    """Tell whether a header has a time column, and genes for its other columns."""
    timing = [name for name in header if is_time_header(name)]
    if not timing:
        return False
    # In the corner above gene names, "time" labels the header itself.
    others = [name for name in header[1:] if name]
    return timing != [header[0]] or times_from_names(others).axis is None


def is_sample_fact(name: str) -> bool:
    """Tell whether a column beside genes, in a table with samples in rows, is no gene."""
    plain = plain_name(name)
    named = plain in SAMPLE_HEADERS and plain != "run"  # A gene of the fly.
    return is_time_header(name) or named or bool(_SAMPLE_FACT.fullmatch(plain))


def is_time_header(name: str) -> bool:
    """Tell whether a name announces times, and cannot be a gene's, as the fly's ``ct`` is."""
    return time_column(name) is not None and name.strip() not in ("ct", "Ct")


def samples_from_rows(draft: Draft) -> Draft:
    """Turn a table with samples in rows, whose text columns are in ``genes``."""
    is_fact = [is_sample_fact(str(name)) for name in draft.values.columns]
    values = draft.values.loc[:, [not fact for fact in is_fact]]
    parts = (draft.genes, draft.values.loc[:, is_fact])
    facts = pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
    facts = facts.loc[:, ~facts.columns.duplicated()]
    if values.shape[1] == 0:
        raise InputError("The table has samples in rows, but no column of values for a gene.")
    named = [name for name in facts if plain_name(name) in (*SAMPLE_HEADERS, "")]
    timing = [name for name in facts if is_time_header(str(name))]
    timing.sort(key=lambda name: "time" not in str(name).lower())
    for name in timing[:1]:
        for row, cell in enumerate(facts[name].astype(str).fillna(""), start=1):
            if parse_moment(cell) is None:
                raise InputError(f"Sample {row} has '{cell}' for '{name}', which is not a time.")
    if named or not timing:
        key = (named or list(facts) or [None])[0]
        names = draft.values.index.astype(str) if key is None else facts.pop(key).astype(str)
    else:
        parts = tuple(
            facts[n] for n in [*(n for n in facts if plain_name(n) == "series"), timing[0]]
        )
        names = ["_time".join(map(_short, cells)) for cells in zip(*parts, strict=True)]
    draft.notes.steps.append("The table has its samples in rows, and was turned.")
    turned = values.set_axis(pd.Index(names)).T
    return replace(draft, values=turned, samples=facts, genes=pd.DataFrame())


def _short(cell: object) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
