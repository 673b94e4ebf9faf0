"""Annotations and motif files of the less usual kinds."""

import gzip

import pytest

from exprlab import InputError, io
from exprlab.io import gmt
from exprlab.io.sequences import fasta, motifs
from exprlab.io.sequences.gff import read_genes


@pytest.fixture
def genes(save):
    def read(*lines, **options):
        text = "".join("{}|x|{}|{}|{}|.|+|.|{}\n".format(*line.split(" ", 4)) for line in lines)
        return read_genes(save(text), **options)

    return read


def test_names_may_hold_semicolons(genes):
    found = genes(
        'I gene 5 9 gene_id "PIP1;2"; transcript_id ""; gene_name "a;b";',
        'I gene 15 19 "gene_id ""PIP1;3""; gene_name ""c"";"',
        'I gene 25 29 gene_id "AT3"; gene_name "real";note "similar; gene_name abc"',
    )
    assert found["gene_name"].to_dict() == {"PIP1;2": "a;b", "PIP1;3": "c", "AT3": "real"}
    assert genes("I gene 5 9 ID=a;Name=PIP1;2;Note=b")["Name"].tolist() == ["PIP1;2"]


@pytest.mark.parametrize("feature", ["gene", "CDS"])
def test_genes_of_an_operon_stay_apart(genes, feature):
    lines = ["I gene 5 9 ID=a;Parent=op", "I CDS 5 9 Parent=a", "I operon 5 30 ID=op"]
    found = genes(*lines, "I CDS 20 30 ID=b;Parent=op", feature=feature)
    assert found["start"].to_dict() == {"a": 5, "b": 20}


def test_a_gene_needs_no_line_of_its_own(genes):
    found = genes('I exon 7 9 gene_id "A"', 'I gene 5 9 gene_id "A"', 'I exon 15 19 gene_id "B"')
    assert found["start"].to_dict() == {"A": 5, "B": 15}


def test_parts_without_a_parent_do_not_double_their_genes(genes):
    first = "I gene 5 9 ID=a;locus_tag=t", "I CDS 6 9 ID=c1;locus_tag=t"
    assert list(genes(*first, "I gene 15 19 ID=b", "I CDS 15 19 ID=c2").index) == ["a", "b"]


@pytest.mark.parametrize("contig", ["chr1_alt", "chr6_cox_hap2", "CHR_HSCHR6_MHC", "NW_0033.1"])
def test_the_primary_assembly_wins(genes, contig):
    lines = f'{contig} exon 5 9 gene_id "A"', 'chr1 exon 30 35 gene_id "A"'
    found = genes(*lines, f'{contig} exon 15 19 gene_id "B"')
    assert found["chromosome"].to_dict() == {"A": "chr1", "B": contig}


def test_augustus(genes):
    lines = (
        "I gene 5 9 g1",
        "I transcript 5 9 g1.t1",
        'I CDS 6 9 transcript_id "g1.t1"; gene_id "g1";',
    )
    assert genes(*lines)["start"].to_dict() == {"g1": 5}


@pytest.mark.parametrize(("written", "sites"), [("1e+05", 1e5), ("1.5E3", 1500), ("17.5", 17.5)])
def test_the_number_of_sites_is_read_whole(save, written, sites):
    text = f"MOTIF m\nletter-probability matrix: w= 1 nsites= {written} E= 1e-5\n1 0 0 0\n"
    assert motifs.read_motifs(save(text)).matrices[0].n_sites == sites


@pytest.mark.parametrize(
    ("module", "reader"),
    [(fasta, io.read_promoters), (gmt, io.read_gene_sets), (motifs, io.read_motifs)],
)
def test_size_is_checked_before_the_content(save, monkeypatch, module, reader):
    monkeypatch.setattr(module, "_MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        reader(save(gzip.compress(b"nothing valid\n" * 200_000)))
