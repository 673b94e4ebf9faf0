from pathlib import Path

import pytest
from Bio import motifs

import exprlab
from exprlab.io.sequences.fasta import read_promoters
from exprlab.simulate.motifs import motifs_data


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    simulation = motifs_data(n_genes=800, length=200)
    folder = exprlab.report.write(simulation, tmp_path_factory.mktemp("demo"), report=False)
    return simulation, folder


@pytest.fixture(autouse=True)
def inside(demo, monkeypatch):
    monkeypatch.chdir(demo[1])


def test_the_suggested_command_finds_the_truth(cli, demo, tmp_path, open_report):
    simulation = demo[0]
    run = cli(*simulation.try_it.split()[1:], "--known", "known.meme", "--out", tmp_path)
    table = run.table("motifs")
    assert list(table)[:4] == ["motif", "consensus", "probability", "effect"]
    likely = table[table["probability"] > 0.5].set_index("known_match")
    effects = simulation.truth.set_index("motif")["effect"]
    assert likely["effect"].to_dict() == pytest.approx(effects.to_dict(), abs=0.6)
    assert run.record["summary"]["held_out_r2"] > 0.4
    assert len(run.record["inputs"]) == 3
    with (tmp_path / "motifs.meme").open() as stream:
        assert [motif.name for motif in motifs.parse(stream, "minimal")] == table["motif"].tolist()
    page = open_report(tmp_path)
    for title in ("Sequence logos", "Position weights", "Target genes", "Motif activity"):
        assert page.get_by_text(title).count()


@pytest.mark.slow
def test_clusters_from_a_genome_with_other_names(cli, tmp_path):
    promoters = read_promoters("promoters.fa").sequences
    genome, annotation = tmp_path / "genome.fa", tmp_path / "genes.gff"
    genome.write_text(">I\n" + "".join(f"{text}ATGCCCTAAA\n" for text in promoters.values()))
    annotation.write_text(
        "".join(
            f"I\t.\tgene\t{210 * i + 201}\t{210 * i + 210}\t.\t+\t.\tID=id{i};Name={gene}\n"
            for i, gene in enumerate(promoters)
        )
    )
    common = ("motifs", "expression.tsv", "--clusters", 4, "--out")
    cut = cli(*common, tmp_path / "a", "--genome", genome, "--gff", annotation, "--truncate")
    given = cli(*common, tmp_path / "b", "--promoters", "promoters.fa", "--no-report")
    assert set(cut.table("motifs")["consensus"][:3]) == set(given.table("motifs")["consensus"][:3])
    assert cut.record["summary"]["n_motifs"] == 3


def test_a_list_without_a_motif_says_so(cli, tmp_path):
    (tmp_path / "list").write_text("\n".join(f"G{i:05d}" for i in range(1, 30)))
    options = ("--promoters", "promoters.fa", "--genes", tmp_path / "list", "--xlsx")
    run = cli("motifs", "expression.tsv", *options, "--out", tmp_path / "out")
    assert "No motif goes with the listed genes" in run.stdout
    assert run.table("sites").empty


@pytest.mark.slow
def test_words(cli, tmp_path):
    run = cli("words", "promoters.fa", "--out", tmp_path)
    assert {"CTCATCGC", "TGACTCA"} <= set(run.table("words")["word"][:10])


def test_annotation_names_the_genes_as_in_other_commands(cli, tmp_path):
    genes = list(read_promoters("promoters.fa").sequences)
    (tmp_path / "sheet.tsv").write_text("id\tsymbol\n" + "".join(f"{g}\ts{g}\n" for g in genes))
    (tmp_path / "p.fa").write_text(Path("promoters.fa").read_text().replace(">", ">s"))
    naming = ("--annotation", tmp_path / "sheet.tsv", "--collapse-by", "symbol")
    options = ("--promoters", tmp_path / "p.fa", "--clusters", 4, "--no-report")
    run = cli("motifs", "expression.tsv", *naming, *options, "--out", tmp_path / "out")
    assert run.table("groups")["gene"].str.startswith("sg").all()


@pytest.mark.slow
def test_a_table_of_test_results(cli, tmp_path):
    changes = exprlab.read("expression.tsv").values["30min"].rename("log2_fold_change")
    changes.to_frame().assign(t=1.5, p_value=0.5, status="ok").to_csv(tmp_path / "diff.csv")
    options = ("--promoters", "promoters.fa", "--column", "log2_fold_change", "--no-report")
    run = cli("motifs", tmp_path / "diff.csv", *options, "--out", tmp_path / "out")
    assert run.record["summary"]["held_out_r2"] > 0.4
    assert len(run.record["inputs"]) == 2


def test_promoters_must_be_given_one_way(cli, tmp_path):
    options = ("--column", "30min", "--genome", "promoters.fa", "--out", tmp_path)
    assert "--genome with --gff" in cli("motifs", "expression.tsv", *options, status=2).stderr
