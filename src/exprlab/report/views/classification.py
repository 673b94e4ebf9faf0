"""The report of function classes."""

from exprlab.network.functions.classification import Classification
from exprlab.report.blocks import Block, KeyValues, Marks, Plot, Section, Table
from exprlab.report.figure import Bar, Scatter, new_figure
from exprlab.report.style import BLUE, GREY, INK, SKY

_LABELS = {"A2": "A²", "a2": "a²", "A2_or_a2": "A² or a²", "Ainf": "A∞", "ainf": "a∞"}
_LABELS |= {"Ainf_or_ainf": "A∞ or a∞"}
_TERMS = {
    "Forcing": "One value of some input decides the output, whatever the others are.",
    "Nested canalizing": "The inputs form a hierarchy: each decides, unless an earlier one did.",
    "Post class A of level μ": "Any μ input states that switch the gene on share an active input.",
    "Post class a of level μ": "Any μ input states that switch it off share an inactive input.",
    "Sensitivity": "How many of the inputs, on average, change the output when flipped.",
}
_OUTSIDE = "The largest level μ that the rule has; 0 and 1 are outside the classes."
_CHOSEN = {"probability": ("Probability", "The chance that the gene follows this rule in a step.")}
_RULE_MEANINGS = _CHOSEN | {
    "forcing": ("Forcing", f"1 for yes. {_TERMS['Forcing']}"),
    "nested": ("Nested canalizing", f"1 for yes. {_TERMS['Nested canalizing']}"),
    "post_A": ("Post class A (level)", _OUTSIDE),
    "post_a": ("Post class a (level)", _OUTSIDE),
    "sensitivity": ("Sensitivity", _TERMS["Sensitivity"]),
    "forcing_inputs": ("Forcing inputs", "The inputs that have a value which decides the output."),
    "bias": ("Bias", "The share of input states that switch the gene on."),
    "inputs": ("Inputs", "The genes that the rule names."),
    "unused_inputs": ("Unused inputs", "Those that never change its output."),
}
_CLASS_MEANINGS = {
    "class": ("Class", "A class of Boolean functions."),
    "observed": ("Rules in it", "Among the model's rules with two or more inputs that matter."),
    "expected": ("Expected", "The same for random functions of as many inputs."),
    "ratio": ("Ratio", "The rules in the class over those expected."),
    "p_value": ("p-value", "The chance of this many or more among random functions."),
    "expected_same_bias": ("Expected, same bias", "For random functions that are as often on."),
    "p_value_same_bias": ("p-value, same bias", "The chance of this many or more among those."),
}
_ACTIVITY_MEANINGS = _CHOSEN | {
    "regulator": ("Regulator", "The gene that is flipped."),
    "target": ("Target", "The gene whose rule names it."),
    "activity": ("Activity", "The share of input states in which the flip changes the target."),
}


def sections(result: Classification) -> list[Section]:
    enriched = len(result.enrichment) > 0
    blocks: list[Block] = [KeyValues(_TERMS), *([_enrichment(result)] if enriched else [])]
    blocks += [_sensitivity(result), Table("Rules", result.functions, meanings=_RULE_MEANINGS)]
    if enriched:
        caption = "P-values are one-sided, and not adjusted: the classes overlap."
        shown = result.enrichment.drop(columns=["rules", "ratio_same_bias"])
        shown["class"] = shown["class"].replace(_LABELS)
        blocks.append(Table("Enrichment", shown, caption, meanings=_CLASS_MEANINGS))
    caption = "The share of input states in which flipping the regulator changes the target."
    blocks.append(
        Table(
            "Activities", result.activities, caption, meanings=_ACTIVITY_MEANINGS, gene="regulator"
        )
    )
    return [Section("Function classes", blocks)]


def _enrichment(result: Classification) -> Plot:
    table = result.enrichment
    series = [
        ("The model", "observed", BLUE),
        ("Random, same bias", "expected_same_bias", SKY),
        ("Random", "expected", GREY),
    ]
    labels = table["class"].replace(_LABELS)
    bars = [Bar(x=labels, y=table[key], name=name, marker_color=c) for name, key, c in series]
    caption = (
        f"Among the {table['rules'].iloc[0]:,} rules with two or more inputs. A class is enriched "
        "where the model's bar stands above the others."
    )
    return Plot("Members of each class", new_figure(*bars, x="Class", y="Rules"), caption)


def _sensitivity(result: Classification) -> Plot:
    rules = result.functions.dropna(subset="sensitivity")
    groups = rules.groupby(["inputs", "sensitivity"])["gene"].agg(["first", "size"]).reset_index()
    points = Scatter(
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
    chance = Scatter(
        x=[0, widest], y=[0, widest / 2], mode="lines", name="Random functions", line_color=GREY
    )
    figure = new_figure(points, chance, x="Inputs", y="Sensitivity")
    figure.add_hline(1, line={"color": INK, "dash": "dash", "width": 1})
    caption = "Larger points hold more rules. Rules above the dashed line amplify a flip."
    marks = Marks(rules["gene"], rules["sensitivity"], rules["inputs"])
    return Plot("Sensitivity", figure, caption, marks=marks)
