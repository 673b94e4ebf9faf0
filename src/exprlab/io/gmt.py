"""Gene sets in the GMT format."""

import re

from exprlab._data.genes import GeneSets
from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError
from exprlab.io.lists import look_alike
from exprlab.io.tables.grid import clean
from exprlab.io.text import PathName, read_text

_MAX_BYTES = 256 * 2**20
_NO_DESCRIPTION = {"", "-", ".", "na", "n/a", "nan", "none", "null", "desc", "description"}
_WORD = re.compile("[a-z_]+")
_WEIGHT = re.compile(r",[-+]?\d+(\.\d+)?([eE][-+]?\d+)?$")


def read_gene_sets(path: PathName) -> GeneSets:
    """Read a set on each line: its name, a description and its genes, separated by tabs.

    A file may leave out all the descriptions. Enrichr's weights, as in ``PER1,1.0``, are dropped.
    """
    lines: dict[str, list[str]] = {}
    for number, line in enumerate(read_text(path, max_bytes=_MAX_BYTES).split("\n"), start=1):
        name, *rest = (clean(cell).strip('",') for cell in line.split("\t"))
        if name.startswith("#") or not any((name, *rest)):
            continue
        if not name or not rest:
            raise InputError(
                f"{path}, line {number}: a gene set needs a name, a description and its genes, "
                "separated by tabs."
            )
        cells = [rest[0], *dict.fromkeys(filter(None, rest[1:]))]
        if lines.setdefault(name, cells)[1:] != cells[1:]:
            raise InputError(f"{path}, line {number}: a different set is already named '{name}'.")
    # Yeast has names such as ARG5,6, so weights are dropped only if every gene has one.
    if all(_WEIGHT.search(gene) for cells in lines.values() for gene in cells[1:]):
        lines = {name: [_WEIGHT.sub("", cell) for cell in cells] for name, cells in lines.items()}
    described = _has_descriptions(lines)
    members = {name: list(dict.fromkeys(cells[described:])) for name, cells in lines.items()}
    if not any(members.values()):
        raise InputError(
            f"{path} holds no gene sets. Each line is a name, a description and genes."
        )
    steps = () if described else (f"{path} has no descriptions: its second column holds genes.",)
    return GeneSets(members, Provenance(inputs=(InputFile.of(path),), steps=steps))


def _has_descriptions(lines: dict[str, list[str]]) -> bool:
    seconds = [cells[0] for cells in lines.values()]
    genes = {gene for cells in lines.values() for gene in cells[1:]}
    if any(second.casefold() in _NO_DESCRIPTION for second in seconds) or seconds == list(lines):
        return True
    if 2 * sum(second in genes for second in seconds) > len(seconds):
        return False
    one_for_all = len(seconds) > 1 and len(set(seconds)) == 1  # Such as the source's name.
    words = all(map(_WORD.fullmatch, seconds)) and not any(map(_WORD.fullmatch, genes))
    return one_for_all or words or not look_alike(seconds, genes)
