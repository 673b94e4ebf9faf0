"""SBML-qual files with Boolean or multi-valued species."""

import operator
import re
from collections.abc import Iterator, Mapping
from typing import TypeAlias
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.io.networks.bnet import safe_names
from exprlab.io.networks.markup import all_tagged, as_level, parse_xml, tag_of
from exprlab.network.model.boolean import BooleanNetwork, from_levels, note_inputs
from exprlab.network.model.levels import between, input_rules, level_rules
from exprlab.network.model.rule import AND, NOT, OR, TRUE, Rule
from exprlab.network.model.syntax import MAX_OPERATIONS, spell

_QUAL = "http://www.sbml.org/sbml/level3/version1/qual/version1"
_OURS = "urn:exprlab:network:1"
_COMPARISONS = {
    "eq": operator.eq,
    "neq": operator.ne,
    "lt": operator.lt,
    "leq": operator.le,
    "gt": operator.gt,
    "geq": operator.ge,
}
_TAGS = {AND: "and", OR: "or", NOT: "not"}
_SIGNS = {"+": "positive", "-": "negative", "±": "dual", "0": "unknown"}
_Operand: TypeAlias = dict[int, str]
"""The levels that a species or a number may have, each with its condition as a rule."""


def parse_sbml(
    text: str, *, source: str = "The model", provenance: Provenance | None = None
) -> BooleanNetwork:
    """Read the text of an SBML-qual file."""
    return sbml_network(parse_xml(text, source), source, provenance or Provenance())


def sbml_network(root: Element, source: str, record: Provenance) -> BooleanNetwork:
    """Read SBML-qual. Genes go by their names if these all differ, and otherwise by their ids."""
    species = {_get(node, "id"): node for node in all_tagged(root, "qualitativeSpecies")}
    if not species:
        kind = {"sbml": "SBML of reactions", "graphml": "GraphML"}.get(tag_of(root), "XML")
        raise InputError(
            f"{source} is {kind}, and has no qualitative species. Export it as SBML-qual."
        )
    if any(_get(x, "transitionEffect") in ("consumption", "production") for x in root.iter()):
        raise InputError(
            f"{source} is a Petri net, whose transitions consume or produce levels. Only logical "
            "models, whose transitions assign a level, can be read."
        )
    names = {key: _name(node) or key for key, node in species.items()}
    if len(set(names.values())) < len(names):
        names = {key: key for key in species}
    tops = _highest_levels(root, species, source)
    kept = {x: input_rules(names[x], tops[x], source=f"{source}, species '{x}'") for x in tops}
    operands = {
        key: {level: between(names[key], top, level, level) for level in range(top + 1)}
        for key, top in tops.items()
    }

    rules: dict[str, dict[str, Rule]] = {}
    for transition in all_tagged(root, "transition"):
        place = f"{source}, transition '{_get(transition, 'id')}'"
        if (function := _function(transition, operands, place)) is None:
            if {*_species_of(transition, "input")} - {*_species_of(transition, "output")}:
                raise InputError(
                    f"{place} has regulators but no function terms, so the file stands for many "
                    "networks. Give it a rule."
                )
            continue
        for key in _species_of(transition, "output"):
            if key not in names or key in rules:
                raise InputError(f"{place}: its output '{key}' is unknown, or already has a rule.")
            rules[key] = level_rules(names[key], tops[key], *function, source=place)
    held = {
        key: as_level(_get(node, "initialLevel"), source)
        for key, node in species.items()
        if key not in rules
        and _get(node, "constant") in ("true", "1")
        and _get(node, "initialLevel")
    }
    if held:
        listed = preview(f"{names[key]} = {level}" for key, level in held.items())
        record = record.add(
            warnings=[f"Constant species are held at their initial level: {listed}."]
        )
    for key, level in held.items():
        if level > tops[key]:
            raise InputError(f"{source}: the initial level of '{key}' is above its highest.")
        rules[key] = {name: Rule.constant(k < level) for k, name in enumerate(kept[key])}
    record = note_inputs(record, [], [name for key, name in names.items() if key not in rules])
    ordered = {name: rule for key in names for name, rule in rules.get(key, kept[key]).items()}
    return from_levels(ordered, {names[key]: top for key, top in tops.items()}, record)


def _highest_levels(root: Element, species: Mapping[str, Element], source: str) -> dict[str, int]:
    """Return each ``maxLevel`` or, where none is stated, the highest level that the file names."""
    named = [(key, _get(node, "initialLevel")) for key, node in species.items()]
    for transition in all_tagged(root, "transition"):
        results = {_get(node, "resultLevel") for node in transition.iter()}
        named += [(key, level) for key in _species_of(transition, "output") for level in results]
        named += [
            (_get(node, "qualitativeSpecies"), _get(node, "thresholdLevel"))
            for node in all_tagged(transition, "input")
        ]
    for node in all_tagged(root, "apply"):
        if len(node) == 3 and tag_of(node[0]) in _COMPARISONS:
            sides = {tag_of(side): (side.text or "").strip() for side in node[1:]}
            named.append((sides.get("ci", ""), sides.get("cn", "")))
    tops = dict.fromkeys(species, 1)
    for key, level in named:
        if key in tops and level:
            tops[key] = max(tops[key], as_level(level, f"{source}, species '{key}'"))
    stated = {key: text for key, node in species.items() if (text := _get(node, "maxLevel"))}
    return tops | {key: max(as_level(text, source), 1) for key, text in stated.items()}


def _species_of(transition: Element, tag: str) -> list[str]:
    return [_get(node, "qualitativeSpecies") for node in all_tagged(transition, tag)]


def _get(node: Element, attribute: str) -> str:
    return node.get(f"{{{_QUAL}}}{attribute}", node.get(attribute, "")).strip()


def _name(species: Element) -> str:
    real = next(species.iter(f"{{{_OURS}}}gene"), None)
    return _get(species, "name") if real is None else real.get("name", "")


def _function(
    transition: Element, operands: Mapping[str, _Operand], place: str
) -> tuple[list[tuple[int, str]], int] | None:
    """Return each level with its condition, and the default level; or None if there is neither."""
    default = [_get(node, "resultLevel") for node in all_tagged(transition, "defaultTerm")]
    # Within a transition, an input's id stands for its threshold.
    thresholds = {_get(x, "id"): _get(x, "thresholdLevel") for x in all_tagged(transition, "input")}
    terms = []
    for term in all_tagged(transition, "functionTerm"):
        formulas = [formula for math in all_tagged(term, "math") for formula in math]
        if len(formulas) != 1:
            raise InputError(f"{place}: a function term needs one formula.")
        text = _formula_text(formulas[0], operands, thresholds, place)
        terms.append((as_level(_get(term, "resultLevel"), place), text))
    return (terms, as_level("".join(default[:1]) or "0", place)) if default or terms else None


def _formula_text(
    formula: Element, operands: Mapping[str, _Operand], thresholds: Mapping[str, str], place: str
) -> str:
    """Rewrite MathML as a rule, from its leaves upwards."""

    def operand(leaf: Element) -> _Operand:
        key = (leaf.text or "").strip()
        if tag_of(leaf) == "ci" and key in operands:
            return operands[key]
        number = {"ci": thresholds.get(key, ""), "cn": key, "true": "1", "false": "0"}
        if not re.fullmatch(r"\d{1,9}(\.0*)?", value := number.get(tag_of(leaf), "")):
            raise InputError(f"{place}: <{tag_of(leaf)}> '{key[:60]}' is no species and no level.")
        return {int(float(value)): ""}

    texts, size = dict[Element, str](), 0
    for node in reversed(list(formula.iter())):
        if tag_of(node) != "apply" or not len(node):
            continue
        name = tag_of(node[0])
        if name in _COMPARISONS and len(node) == 3:
            texts[node] = _comparison(name, operand(node[1]), operand(node[2]))
            continue
        parts = [texts.pop(x, "") or _comparison("neq", operand(x), {0: ""}) for x in node[1:]]
        size += sum(map(len, parts)) * (2 ** min(len(parts), 64) if name == "xor" else 0)
        if size > MAX_OPERATIONS:
            raise InputError(f"{place}: its xor is too large to expand. Split it.")
        texts[node] = _connective(name, parts, place)
    return texts.get(formula) or _comparison("neq", operand(formula), {0: ""})


def _comparison(name: str, left: _Operand, right: _Operand) -> str:
    holding = [
        " & ".join(filter(None, [left[a], right[b]])) or "1"
        for a in left
        for b in right
        if _COMPARISONS[name](a, b)
    ]
    return f"({' | '.join(holding) or 0})"


def _connective(name: str, parts: list[str], place: str) -> str:
    if name in ("and", "or"):
        return f"({(' & ' if name == 'and' else ' | ').join(parts) or int(name == 'and')})"
    if name == "not" and len(parts) == 1:
        return f"!{parts[0]}"
    if name == "implies" and len(parts) == 2:
        return f"(!{parts[0]} | {parts[1]})"
    if name == "xor" and parts:
        text = parts[0]
        for part in parts[1:]:
            text = f"({text} & !{part} | !{text} & {part})"
        return text
    raise InputError(f"{place}: <{name}> with {len(parts)} arguments is no Boolean operation.")


def format_sbml(network: BooleanNetwork) -> str:
    """Return SBML-qual, with plain identifiers, and real names as annotations where they differ."""
    network.require_two_levels("Writing a file")
    ids = safe_names(network.genes)
    # Species share one namespace with all other ids, and their own never start with "_".
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<sbml xmlns="http://www.sbml.org/sbml/level3/version1/core" level="3" version="1" '
        f'xmlns:qual="{_QUAL}" qual:required="true">',
        '<model id="_model">',
        '<listOfCompartments><compartment id="_cell" constant="true"/></listOfCompartments>',
        "<qual:listOfQualitativeSpecies>",
        *(_species_line(gene, ids[gene]) for gene in network.genes),
        "</qual:listOfQualitativeSpecies>",
        "<qual:listOfTransitions>",
    ]
    for gene, rule in zip(network.genes, network.rules, strict=True):
        lines += _transition_lines(ids[gene], rule.renamed(ids))
    return "\n".join([*lines, "</qual:listOfTransitions>", "</model>", "</sbml>", ""])


def _species_line(gene: str, key: str) -> str:
    opening = (
        f'<qual:qualitativeSpecies qual:id="{key}" qual:name="{key}" qual:compartment="_cell" '
        'qual:constant="false" qual:maxLevel="1"'
    )
    if gene == key:
        return f"{opening}/>"
    # BoolNet fails on some names that differ from their id, so the real one is an annotation.
    real = f'<exprlab:gene xmlns:exprlab="{_OURS}" name={quoteattr(gene)}/>'
    return f"{opening}><annotation>{real}</annotation></qual:qualitativeSpecies>"


def _transition_lines(gene: str, rule: Rule) -> Iterator[str]:
    yield f'<qual:transition qual:id="_to_{gene}">'
    used, signs = sorted({code for code in rule.program if code >= 0}), rule.signs()
    if used:
        yield "  <qual:listOfInputs>"
        for name, sign in ((rule.inputs[code], signs[code]) for code in used):
            yield (
                f'    <qual:input qual:qualitativeSpecies="{name}" qual:transitionEffect="none" '
                f'qual:sign="{_SIGNS[sign]}"/>'
            )
        yield "  </qual:listOfInputs>"
    yield (
        f'  <qual:listOfOutputs><qual:output qual:qualitativeSpecies="{gene}" '
        'qual:transitionEffect="assignmentLevel"/></qual:listOfOutputs>'
    )
    yield "  <qual:listOfFunctionTerms>"
    constant = not used
    yield f'    <qual:defaultTerm qual:resultLevel="{int(constant and bool(rule.evaluate([])))}"/>'
    if not constant:
        yield (
            '    <qual:functionTerm qual:resultLevel="1">'
            f'<math xmlns="http://www.w3.org/1998/Math/MathML">{_mathml(rule)}</math>'
            "</qual:functionTerm>"
        )
    yield "  </qual:listOfFunctionTerms>"
    yield "</qual:transition>"


def _mathml(rule: Rule) -> str:
    def leaf(code: int) -> str:
        if code < 0:
            return "<true/>" if code == TRUE else "<false/>"
        return f'<apply><eq/><ci>{rule.inputs[code]}</ci><cn type="integer">1</cn></apply>'

    return spell(rule, leaf, lambda code, _: (f"<apply><{_TAGS[code]}/>", "", "</apply>"))
