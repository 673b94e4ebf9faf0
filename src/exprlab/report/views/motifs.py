"""The report of a search for motifs."""

import numpy as np
import pandas as pd

from exprlab._data.design import level_names
from exprlab._data.expression import Expression
from exprlab._prepare.courses import is_time_course
from exprlab._runtime.arrays import Ints
from exprlab.motif.result import LIKELY, HeldOut, Motifs
from exprlab.report.blocks import Block, Marks, Plot, RowPlot, Section, Table, Text
from exprlab.report.figure import Bar, Heatmap, Scatter, new_figure
from exprlab.report.genes import course_plot, rows_of
from exprlab.report.logo import add_row_logos, logos
from exprlab.report.rows import row_marks
from exprlab.report.style import BLUE, DIVERGING, GREY, INK, RED, colour, wrapped

_MOST_LOGOS, _MOST_CURVES, _MOST_SERIES, _MOST_POINTS = 24, 6, 12, 3000
_MEANINGS = {
    "motif": ("Motif", "Named for its known match, or else for its consensus."),
    "consensus": ("Consensus", "Its bases on either strand, in IUPAC letters."),
    "probability": ("Probability", "Of it or a shifted copy, allowing for all that were examined."),
    "effect": ("Effect per site", "The change in value for a perfect site at the best distance."),
    "gene_set": ("Most enriched in", "The group, or top or bottom genes, richest in its sites."),
    "n_genes": ("Promoters with a site", "Counted whether or not the genes respond."),
    "known_match": ("Known match", "A similar matrix, which does not prove that the factor binds."),
    "other_matches": ("Other matches", "The next most similar known matrices."),
    "value": ("Value", "The gene's value that the motifs were sought to explain."),
    "group": ("Group", "The group of genes in which the motif is enriched."),
    "n_sites": ("Sites", "The motif's sites of at least half strength in this promoter."),
    "score": ("Promoter score", "The sum of its sites, weighted by strength and position."),
}
_ENRICHMENT = ("Enrichment (log2)", "Promoters' mean score in its group over that of the others.")


def sections(result: Motifs) -> list[Section]:
    found = [Section("Promoter motifs", _overview(result))]
    if len(result.likely):
        found.append(Section("Sites and target genes", [*_positions(result), _targets(result)]))
    if result.activity is not None:
        found.append(Section("Motif activity", _activity(result, result.activity)))
    return found


def _overview(result: Motifs) -> list[Block]:
    likely = result.likely.head(_MOST_LOGOS)
    blocks: list[Block] = []
    if len(likely):
        notes = likely["gene_set"]
        if result.groups is None:
            effects = likely["effect"].map("{:+.2f}".format)
            notes = effects.where(likely["regression_probability"] > LIKELY, notes)
        labels = [f"{name}\n({note})" for name, note in zip(likely["motif"], notes, strict=True)]
        caption = (
            "Tall letters are bases that the motif needs; a stack of full height is 2 bits. "
            "Either strand may be shown. In brackets: the motif's "
            + ("effect, or the only genes that show it." if result.groups is None else "group.")
        )
        figure = logos([result.matrices[name] for name in likely["motif"]], labels)
        blocks.append(Plot("Sequence logos", figure, caption, wide=True))
    else:
        text = "No motif is likely. Candidates listed here are no better than chance would give."
        blocks.append(Text(text, caution=True))
    if len(result.table):
        blocks.append(_effects(result))
    if result.held_out:
        blocks.append(_predictions(result, result.held_out))
    if result.enrichment is not None and len(likely):
        blocks.append(_enrichment(result.enrichment))
    return [*blocks, _motifs(result)]


def _motifs(result: Motifs) -> Table:
    shown = ["motif", "consensus", "probability", "effect", "gene_set", "n_genes"]
    if result.table["known_match"].notna().any():
        shown += ["known_match", "other_matches"]
    names, targets = result.table["motif"], result.targets.groupby("motif")["gene"].agg(list)
    figure = new_figure(x="Position", y="Information (bits)", height=220, yaxis_range=[0, 2])
    figure.update_layout(xaxis={"showgrid": False, "dtick": 1, "tickangle": 0, "zeroline": False})
    plot = RowPlot(figure, add_row_logos(figure, [result.matrices[name] for name in names]))
    return Table(
        "Motifs",
        result.table[shown],
        f"Choose a row to see its logo and, if its probability is over {LIKELY}, to mark its "
        "target genes throughout the page.",
        plot,
        members=[targets.get(name, []) for name in names],
        meanings=_MEANINGS | ({} if result.groups is None else {"effect": _ENRICHMENT}),
    )


def _effects(result: Motifs) -> Plot:
    table = result.table.head(_MOST_LOGOS)
    by_value = result.groups is None
    shades = np.where(table["probability"] > LIKELY, np.where(table["effect"] > 0, RED, BLUE), GREY)
    bars = Bar(
        x=table["effect"],
        y=[f"{row.motif} ({row.probability:.2f})" for row in table.itertuples()],
        orientation="h",
        marker_color=shades.tolist(),
        error_x={"array": 1.96 * table["standard_error"], "thickness": 1} if by_value else None,
    )
    unit = "Change in value per site" if by_value else "log2 enrichment in its group"
    height = max(220, 90 + 22 * len(table))
    figure = new_figure(bars, x=unit, height=height, yaxis={"autorange": "reversed", "dtick": 1})
    figure.update_layout(meta={"least_width": 270 + 9 * table["motif"].str.len().max()})
    caption = "Each motif's probability is in brackets; grey ones are not likely. "
    if by_value:
        caption += "Effects are for a perfect site at the best distance, with 95% intervals. "
    caption += "Motifs were chosen on these genes, so weak effects are overstated."
    marks = row_marks(table["motif"], of_sets=True)
    return Plot("Effects and probabilities", figure, caption, wide=True, marks=marks)


def _predictions(result: Motifs, held_out: HeldOut) -> Plot:
    every = held_out.predictions
    every = result.data.gene_index.with_symbols(every) if result.data else every
    table = every.iloc[:: -(-len(every) // _MOST_POINTS)]
    ends = [table["predicted"].min(), table["predicted"].max()]
    marker = {"size": 4, "opacity": 0.4, "color": BLUE}
    figure = new_figure(
        Scatter(
            x=table["predicted"],
            y=table["value"],
            text=table.get("symbol", table["gene"]).fillna(table["gene"]),
            hovertemplate="%{text}<br>%{x:.2f}, %{y:.2f}<extra></extra>",
            mode="markers",
            marker=marker,
        ),
        Scatter(x=ends, y=ends, mode="lines", line={"color": INK, "dash": "dot", "width": 1}),
        x="Value predicted from the promoter",
        y="Observed value",
        showlegend=False,
    )
    caption = (
        f"Test genes, predicted by motifs and position weights found in {held_out.n_training:,} "
        f"other genes. R² is {held_out.r2:.3f}; GC share and length alone give "
        f"{held_out.composition_r2:.3f}. At 0 or below, the promoters predict nothing."
    )
    marks = Marks(every["gene"], every["value"], every["predicted"])
    return Plot("Held-out genes", figure, caption, wide=True, marks=marks)


def _enrichment(table: pd.DataFrame) -> Plot:
    motifs, groups = table["motif"].unique(), table["group"].unique()
    heatmap = Heatmap(
        z=table["log2_enrichment"].to_numpy().reshape(len(motifs), len(groups)),
        x=list(groups),
        y=list(motifs),
        colorscale=DIVERGING,
        zmid=0,
        colorbar={"title": "log2", "thickness": 12},
    )
    ticks = [wrapped(str(group), 14, 3) for group in groups]
    figure = new_figure(
        heatmap,
        height=max(220, 120 + 22 * len(motifs)),
        xaxis={"type": "category", "tickvals": list(groups), "ticktext": ticks, "tickangle": 0},
        yaxis={"autorange": "reversed", "dtick": 1},
    )
    longest = max(len(line) for tick in ticks for line in tick.split("\n"))
    figure.update_layout(meta={"least_width": 200 + 7 * (longest + 1) * len(groups)})
    caption = "Red: more sites per promoter than in the other genes."
    marks = row_marks(motifs, of_sets=True)
    return Plot("Motifs by group", figure, caption, wide=True, marks=marks)


def _positions(result: Motifs) -> list[Block]:
    weights = result.position_weights
    curve = weights.iloc[:: max(len(weights) // 200, 1)]
    axis = "Position before the gene (bp)"
    figure = new_figure(
        Scatter(x=-curve["distance"], y=curve["weight"], mode="lines", fill="tozeroy"),
        x=axis,
        y="Weight",
        yaxis={"range": [0, 1.05]},
    )
    caption = "How much a site counts at each distance, learned from the data for all motifs."
    edges, traces = np.linspace(-len(weights), 0, 13), []
    for name in result.likely["motif"].head(_MOST_CURVES):
        targets = result.targets.loc[result.targets["motif"] == name, "gene"]
        sites = result.sites[(result.sites["motif"] == name) & result.sites["gene"].isin(targets)]
        shares = np.histogram((sites["start"] + sites["end"]) / 2, edges)[0] / max(len(sites), 1)
        traces.append(Scatter(x=(edges[1:] + edges[:-1]) / 2, y=shares, name=name, mode="lines"))
    spread = new_figure(
        *traces, x=axis, y="Share of sites", showlegend=True, yaxis_rangemode="tozero"
    )
    return [
        Plot("Position weights", figure, caption),
        Plot("Positions of sites", spread, "Sites in target genes. Chance matches lie evenly."),
    ]


def _targets(result: Motifs) -> Table:
    table, data, plot = result.targets, result.data, None
    if data is not None:
        notes = data.genes.iloc[:, :2].drop(columns=table.columns, errors="ignore")
        table = table.join(notes[~notes.index.duplicated()], on="gene")
        plot = _courses(data, rows_of(data, table["gene"]))
    caption = (
        "For each motif, the genes that have a site and respond as it says, the best first. "
        "sites.tsv has every site."
    )
    return Table("Target genes", table, caption, plot, meanings=_MEANINGS)


def _courses(data: Expression, rows: Ints) -> RowPlot | None:
    """Plot the targets over time, if all were measured, and in few enough courses."""
    if not is_time_course(data) or data.samples["time"].isna().any() or (rows < 0).any():
        return None
    if "series" not in data.samples:
        return course_plot(data, rows, [])
    labels, names = pd.factorize(level_names(data.samples["series"]))
    if len(names) > _MOST_CURVES:
        return None
    return course_plot(data, rows, [], labels=labels, conditions=names.tolist())


def _activity(result: Motifs, activity: pd.DataFrame) -> list[Block]:
    timed = "time" in activity and activity["time"].notna().all()
    unit = f" ({result.data.time_unit})" if result.data and result.data.time_unit else ""
    activity = activity[activity["motif"].isin(result.likely["motif"].head(_MOST_CURVES))]
    several = timed and "series" in activity and activity["series"].nunique() > 1
    courses = list(activity.groupby("series", dropna=False)) if several else [("", activity)]
    caption = (
        "How much a site raises or lowers a gene in each sample, relative to its mean in the "
        "series, with 95% intervals. activity.tsv has every likely motif."
    )
    blocks: list[Block] = []
    for series, course in courses[:_MOST_SERIES]:
        traces = [
            Scatter(
                x=rows["time" if timed else "sample"],
                y=rows["activity"],
                error_y={"array": 1.96 * rows["standard_error"], "thickness": 1, "width": 0},
                name=name,
                mode="lines+markers" if timed else "markers",
                marker={"color": colour(number), "size": 5},
            )
            for number, (name, rows) in enumerate(course.groupby("motif", sort=False))
        ]
        x = f"Time{unit}" if timed else ""
        figure = new_figure(*traces, x=x, y="Activity (log2 per site)", height=380, showlegend=True)
        title = f"Activity in {series}" if several else "Activity"
        blocks.append(Plot(title, figure, caption, wide=not several))
    return blocks
