import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from exprlab import InputError
from exprlab.io.sequences.fasta import read_promoters, read_upstream
from exprlab.io.sequences.motifs import format_meme, read_motifs
from exprlab.io.tables.statistics import read_statistic
from exprlab.motif import Matrix, Promoters
from exprlab.motif.matching import match_promoters

EXAMPLES = Path(__file__).parents[2] / "examples"
CHROMOSOME = "".join(np.random.default_rng(0).choice(list("ACGT"), 200))
GFF = """##gff-version 3
I\t.\tchromosome\t1\t200\t.\t.\t.\tID=I
I\t.\tgene\t11\t40\t.\t+\t.\tID=gene:a;Name=Alpha%201
I\t.\tmRNA\t11\t40\t.\t+\t.\tID=a.1;Parent=gene:a
I\t.\tCDS\t26\t30\t.\t+\t0\tParent=a.1
I\t.\tCDS\t35\t40\t.\t+\t0\tParent=a.1
I\t.\tgene\t61\t90\t.\t-\t.\tID=gene:b;Name=Beta
I\t.\tgene\t116\t150\t.\t+\t.\tID=gene:c
##FASTA
>I
ACGT
"""
GTF = """I\t.\texon\t11\t20\t.\t+\t.\tgene_id "a"; gene_name "Alpha 1";
I\t.\texon\t30\t40\t.\t+\t.\tgene_id "a"; gene_name "Alpha 1";
I\t.\texon\t81\t90\t.\t-\t.\tgene_id "b"; gene_name "Beta";
I\t.\texon\t61\t70\t.\t-\t.\tgene_id "b"; gene_name "Beta";
I\t.\texon\t116\t150\t.\t+\t.\tgene_id "c";
"""


def flip(word):
    return word.translate(str.maketrans("ACGT", "TGCA"))[::-1]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        ">007 first\nACGT\nnnAC\n\n>NA\nTTRA",
        "\ufeff; note\r\n> 007\r\nACGT nnAC \r\n>NA\r\nTTRA\r\n".encode(),
        ">007\nACGTnnAC\n>NA\nTTRA\n>NA\nttra\n".encode("utf-16"),
        gzip.compress(b">007::chrI:5-13(+)\nACGTnnAC\n>NA(-)\nTTRA\n"),
    ],
    ids=["wrapped", "windows", "utf-16", "bedtools"],
)
def test_fasta_as_it_is_saved(saved, content):
    promoters = read_promoters(saved(content))
    assert promoters.sequences == {"007": "ACGTnnAC", "NA": "TTRA"}
    assert not promoters.provenance.warnings


@pytest.mark.parametrize(
    "header",
    [
        "{}|Symbol",
        "ENSG01|{}",
        "ENSG01|ENST01|{}",
        "FP000001 {}_1 :+U EU:NC; range -499 to 100.",
        "hg38_refGene_{} range=chr1:1-200 5'pad=0",
        "{}_up_1000_chr1_66998825_f chr1:66998825-66999824",
    ],
)
def test_genes_are_found_in_the_headers_of_common_sources(saved, header):
    text = f">{header.format('NM_01')}\n{CHROMOSOME}\n\ufeff>other\nSequence unavailable\n"
    matched = match_promoters(
        pd.DataFrame(index=["NM_01"]),
        read_promoters(saved(text)),
        length=None,
        source="",
        minimum=1,
    )
    assert matched.names.tolist() == ["NM_01"]


def test_versioned_identifiers_beat_symbols_that_match_a_few():
    genes = [f"ENSG0000000000{i}" for i in range(3)]
    symbols = {f"{gene}.7": name for gene, name in zip(genes, [genes[0], "B", "C"], strict=True)}
    promoters = Promoters(dict.fromkeys(symbols, CHROMOSOME), aliases={"gene_name": symbols})
    assert (
        match_promoters(
            pd.DataFrame(index=genes), promoters, length=None, source="", minimum=1
        ).names.tolist()
        == genes
    )


def test_a_repeated_name_keeps_its_first_sequence_and_is_reported(saved):
    promoters = read_promoters(saved(">a\nAC\n>a\nGT\n"))
    assert promoters.sequences == {"a": "AC"}
    assert "several sequences" in promoters.provenance.warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (">a\nMKVLEEQFPI\n", "protein"),
        (">a\nMKVSDRHWYA\n", "protein"),
        (">a\nAC1GT\n", "holds '1'"),
        ("gene\tx\n", "not a FASTA"),
        ("", "is empty"),
        (">\nACGT\n", "no name"),
    ],
)
def test_what_is_not_dna_is_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_promoters(saved(content))


@pytest.mark.parametrize(
    "annotation",
    [
        GFF,
        GTF,
        "seqid\tsource\ttype\tstart\tend\n" + GTF.replace("\t150", "\t1.5e+02"),
        GTF.replace("exon\t116", "pseudogene\t116"),
    ],
    ids=["gff", "gtf", "from R", "pseudogene"],
)
def test_promoters_are_cut_on_each_strand(saved, annotation):
    files = saved(f">I\n{CHROMOSOME}\n", "genome"), saved(annotation)
    whole = read_upstream(*files, length=30)
    expected = {"a": CHROMOSOME[:10], "b": flip(CHROMOSOME[90:120]), "c": CHROMOSOME[85:115]}
    assert whole.sequences == expected
    assert {"a": "Alpha 1", "b": "Beta"} in whole.aliases.values()
    between = {"b": flip(CHROMOSOME[90:115]), "c": CHROMOSOME[90:115]}
    assert read_upstream(*files, length=30, truncate=True).sequences == expected | between


def test_promoters_can_end_at_the_start_codon(saved):
    files = saved(f">I\n{CHROMOSOME}\n", "genome"), saved(GFF)
    assert read_upstream(*files, length=20, feature="cds").sequences == {"a": CHROMOSOME[5:25]}


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (GTF.replace("I\t", "chrI\t"), "annotation has: chrI. The genome has: I"),
        (GTF.replace("116\t150", "916\t950"), "one build"),
        (GTF.replace("116\t150", "150\t116"), "line 5"),
        (GTF.replace("exon", "repeat"), "types: repeat"),
        ("I\t5\t10\ta\n", "line 1 is not GFF3"),
    ],
)
def test_bad_annotations_are_refused(saved, annotation, message):
    with pytest.raises(InputError, match=message):
        read_upstream(saved(f">I\n{CHROMOSOME}\n", "genome"), saved(annotation))


@pytest.mark.parametrize(
    "content",
    [
        "MOTIF M1 Gcn4\r\n\r\nletter-probability matrix:\r\n .75 0 0 .25\r\n0 1 0 0\r\nURL x\r\n",
        ">M1\tGcn4\nA  [ 3 0 ]\nC  [ 0 4 ]\nG  [ 0 0 ]\nT  [ 1 0 ]\n\n",
        ">M1 Gcn4\n3 0\n0 4\n0 0\n1 0",
        format_meme([Matrix("Gcn4", [[3, 0, 0, 1], [0, 4, 0, 0]], identifier="M1")]),
        "MOTIF M1 Gcn4\nletter-probability matrix: w= 2\n.75 0 0 .25\n0 1 0 0\n--------\n",
        ">M1 Gcn4\nT | 1 0\nA | 3 0\nC | 0 4\nG | 0 0",
        ">M1\tGcn4/Yeast-ChIP\t6.1\n.75\t0\t0\t.25\n0\t1\t0\t0",
    ],
    ids=["meme", "jaspar", "pfm", "ours", "meme.txt", "labelled", "homer"],
)
def test_matrix_formats_agree(saved, content):
    (matrix,) = read_motifs(saved(content)).matrices
    assert (matrix.identifier, matrix.name) == ("M1", "Gcn4")
    assert matrix.frequencies.tolist() == [[0.75, 0, 0, 0.25], [0, 1, 0, 0]]


@pytest.mark.parametrize("word", ["ACGG", "TCAGCA"])
@pytest.mark.parametrize("by_base", [False, True])
def test_a_matrix_may_run_either_way(saved, word, by_base):
    counts = 8 * Matrix.of_word(word).frequencies + 1
    text = "\n".join(" ".join(map(str, row)) for row in (counts.T if by_base else counts))
    (matrix,) = read_motifs(saved(text, "MA1.pfm")).matrices
    assert (matrix.name, matrix.consensus) == ("MA1", word)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("MOTIF a\nletter-probability matrix: w= 2\n1 0 0 0\n", "a row for each"),
        ("MOTIF a\nletter-probability matrix:\n" + "0.05 " * 20, "Protein"),
        ("MOTIF a\nletter-probability matrix:\n-1 2 0 0\n", "Position 1 .* log-odds"),
        (">a\nA [ 1 2 ]\nC [ 1 2 ]\n", "four rows"),
        (">a\n1 2\n1 2\n1\n1 2\n", "four rows"),
        ("gene\n", "no motifs"),
    ],
)
def test_bad_matrices_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_motifs(saved(content))


@pytest.mark.parametrize(
    "content",
    [
        "logFC\tt\tP.Value\nNA\t1.5\t3\t0.1\n'=A1\t-2\t-4\t0.1\n",
        '"","gene","logFC","padj"\n"2","NA",1.5,NA\n"1","=A1",-2,0.1\n',
        "gene;symbol;logfc\nNA;a;1,5\n=A1;b;-2\n",
    ],
    ids=["limma", "row numbers", "spreadsheet"],
)
def test_fold_changes_as_they_are_saved(saved, content):
    values = read_statistic(saved(content), "logFC").values
    assert values.iloc[:, 0].to_dict() == {"NA": 1.5, "=A1": -2}


def test_real_collections_and_the_example_agree(shared_data):
    folder = shared_data / "selection"
    paths = [folder / "jaspar2024_fungi.meme", folder / "jaspar2024_fungi.jaspar"]
    first, *others = (
        {matrix.identifier: matrix.frequencies for matrix in read_motifs(path).matrices}
        for path in [*paths, EXAMPLES / "fungal_motifs.meme"]
    )
    for other in others:
        assert other.keys() == first.keys()
        assert all(np.allclose(other[key], first[key], atol=1e-5) for key in first)
    streme = read_motifs(folder / "reference" / "streme_alpha21_odd_up.meme")
    assert streme.matrices[0].name == "1-AACGCGTMA"
    ours = read_promoters(EXAMPLES / "yeast_promoters.fa.gz").sequences
    theirs = read_promoters(folder / "yeast_upstream_800.fa.gz").sequences
    assert all(ours[gene] == text[-600:] for gene, text in theirs.items())
