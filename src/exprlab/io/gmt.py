"""Gene sets in the GMT format."""

from exprlab._data.genes import GeneSets
from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError
from exprlab.io.text import PathName, read_text


def read_gene_sets(path: PathName) -> GeneSets:
    """Read a set on each line: its name, a description and its genes, separated by tabs."""
    members: dict[str, list[str]] = {}
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        name, *rest = (cell.strip().strip('"') for cell in line.split("\t"))
        if name.startswith("#") or not any((name, *rest)):
            continue
        if not name or not rest:
            raise InputError(
                f"{path}, line {number}: a gene set needs a name, a description and its genes, "
                "separated by tabs."
            )
        genes = list(dict.fromkeys(filter(None, rest[1:])))
        if members.setdefault(name, genes) != genes:
            raise InputError(f"{path}, line {number}: a different set is already named '{name}'.")
    if not any(members.values()):
        raise InputError(
            f"{path} holds no gene sets. Each line is a name, a description and genes."
        )
    return GeneSets(members, Provenance(inputs=(InputFile.of(path),)))
