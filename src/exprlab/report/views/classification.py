"""The report of function classes."""

import plotly.graph_objects as go

from exprlab.network.functions.classification import Classification
from exprlab.report.blocks import Block, KeyValues, Plot, Section, Table
from exprlab.report.style import BLUE, GREY, INK, SKY, new_figure

_LABELS = {"A2": "A²", "a2": "a²", "A2_or_a2": "A² or a²", "Ainf": "A∞", "ainf": "a∞"}
_LABELS |= {"Ainf_or_ainf": "A∞ or a∞"}
_MEANINGS = {
    "Forcing": "One value of some input decides the output, whatever the others are.",
    "Nested canalizing": "The inputs form a hierarchy: each decides, unless an earlier one did.",
    "Post class A of level μ": "Any μ input states that switch the gene on share an active input.",
    "Post class a of level μ": "Any μ input states that switch it off share an inactive input.",
    "Sensitivity": "How many of the inputs, on average, change the output when flipped.",
}


def sections(result: Classification) -> list[Section]:
    caption = (
        "post_A and post_a give the largest level μ; 0 and 1 mean that the rule is outside the "
        "classes. Bias is the share of input states that switch the gene on."
    )
    enriched = len(result.enrichment) > 0
    blocks: list[Block] = [KeyValues(_MEANINGS), *([_enrichment(result)] if enriched else [])]
    blocks += [_sensitivity(result), Table("Rules", result.functions, caption)]
    if enriched:
        caption = "P-values are one-sided, and not adjusted: the classes overlap."
        shown = result.enrichment.drop(columns=["rules", "ratio_same_bias"])
        blocks.append(Table("Enrichment", shown, caption))
    caption = "The share of input states in which flipping the regulator changes the target."
    blocks.append(Table("Activities", result.activities, caption))
    return [Section("Function classes", blocks)]


def _enrichment(result: Classification) -> Plot:
    table = result.enrichment
    series = [
        ("The model", "observed", BLUE),
        ("Random, same bias", "expected_same_bias", SKY),
        ("Random", "expected", GREY),
    ]
    labels = table["class"].replace(_LABELS)
    bars = [go.Bar(x=labels, y=table[key], name=name, marker_color=c) for name, key, c in series]
    caption = (
        f"Among the {table['rules'].iloc[0]:,} rules with two or more inputs. A class is enriched "
        "where the model's bar stands above the others."
    )
    return Plot("Members of each class", new_figure(*bars, x="Class", y="Rules"), caption)


def _sensitivity(result: Classification) -> Plot:
    rules = result.functions.dropna(subset="sensitivity")
    groups = rules.groupby(["inputs", "sensitivity"])["gene"].agg(["first", "size"]).reset_index()
    points = go.Scatter(
        x=groups["inputs"],
        y=groups["sensitivity"],
        text=[
            gene + f" and {n - 1} more" * (n > 1)
            for gene, n in groups[["first", "size"]].to_numpy()
        ],
        mode="markers",
        name="Rules",
        marker={"color": BLUE, "opacity": 0.7, "size": (5 + 3 * groups["size"] ** 0.5).clip(0, 30)},
    )
    widest = min(max(groups["inputs"].max(), 2), 2 * max(groups["sensitivity"].max(), 1) + 2)
    chance = go.Scatter(
        x=[0, widest], y=[0, widest / 2], mode="lines", name="Random functions", line_color=GREY
    )
    figure = new_figure(points, chance, x="Inputs", y="Sensitivity")
    figure.add_hline(1, line={"color": INK, "dash": "dash", "width": 1})
    caption = "Larger points hold more rules. Rules above the dashed line amplify a flip."
    return Plot("Sensitivity", figure, caption)
