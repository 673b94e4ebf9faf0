"""SBML-qual files with Boolean species."""

import itertools
import operator
import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers.expat import ErrorString
from xml.sax.saxutils import quoteattr

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.io.networks.bnet import safe_names
from exprlab.network.model.boolean import BooleanNetwork, note_inputs
from exprlab.network.model.rule import AND, NOT, OR, TRUE, Rule
from exprlab.network.model.syntax import MAX_NESTING, MAX_OPERATIONS, parse_rule, spell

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


def parse_sbml(
    text: str, *, source: str = "The model", provenance: Provenance | None = None
) -> BooleanNetwork:
    """Read SBML-qual. Genes go by their names if these all differ, and otherwise by their ids."""
    root, record = _parse_xml(text, source), provenance or Provenance()
    species = {_get(node, "id"): node for node in _all(root, "qualitativeSpecies")}
    if not species:
        raise InputError(
            f"{source} is XML, but has no qualitative species. Export it as SBML-qual."
        )
    levels = [_get(node, "resultLevel") for node in root.iter()]
    graded = [key for key, node in species.items() if _get(node, "maxLevel") not in ("", "0", "1")]
    if graded or not set(levels) <= {"", "0", "1"}:
        raise InputError(
            f"{source} has levels above 1 ({preview(graded) or 'in its function terms'}), but only "
            "Boolean models are supported. Booleanize it first, for example with bioLQM."
        )
    names = {key: _name(node) or key for key, node in species.items()}
    if len(set(names.values())) < len(names):
        names = {key: key for key in species}

    rules: dict[str, Rule] = {}
    for transition in _all(root, "transition"):
        place = f"{source}, transition '{_get(transition, 'id')}'"
        if (rule := _transition_rule(transition, names, place)) is None:
            continue
        for key in (_get(node, "qualitativeSpecies") for node in _all(transition, "output")):
            if key not in names or key in rules:
                raise InputError(f"{place}: its output '{key}' is unknown, or already has a rule.")
            rules[key] = rule
    held = {
        key: Rule.constant(_get(node, "initialLevel") == "1")
        for key, node in species.items()
        if key not in rules
        and _get(node, "constant") in ("true", "1")
        and _get(node, "initialLevel")
    }
    if held:
        listed = preview(f"{names[key]} = {rule}" for key, rule in held.items())
        record = record.add(
            warnings=[f"Constant species are held at their initial level: {listed}."]
        )
    rules |= held
    inputs = {key: Rule.copy_of(name) for key, name in names.items() if key not in rules}
    record = note_inputs(record, [], [names[key] for key in inputs])
    return BooleanNetwork(
        tuple(names.values()), tuple(map((rules | inputs).__getitem__, names)), record
    )


def _parse_xml(text: str, source: str) -> Element:
    if "<!ENTITY" in text:
        raise InputError(f"{source} defines XML entities, which SBML does not use. Remove them.")
    try:
        return fromstring(re.sub(r"\A\s*<\?xml[^>]*>", lambda m: re.sub(".", " ", m[0]), text))
    except ParseError as error:
        line, column = error.position
        raise InputError(
            f"{source}, line {line}, column {column + 1}: the XML is damaged "
            f"({ErrorString(error.code)}). Export it again."
        ) from error


def _tag(node: Element) -> str:
    return node.tag.rpartition("}")[2]


def _all(node: Element, tag: str) -> Iterator[Element]:
    return (inner for inner in node.iter() if _tag(inner) == tag)


def _get(node: Element, attribute: str) -> str:
    return node.get(f"{{{_QUAL}}}{attribute}", node.get(attribute, "")).strip()


def _name(species: Element) -> str:
    real = next(species.iter(f"{{{_OURS}}}gene"), None)
    return _get(species, "name") if real is None else real.get("name", "")


def _transition_rule(transition: Element, names: Mapping[str, str], place: str) -> Rule | None:
    default = next((_get(node, "resultLevel") for node in _all(transition, "defaultTerm")), None)
    terms = list(_all(transition, "functionTerm"))
    if default is None and not terms:
        return None
    # Within a transition, an input's id stands for its threshold.
    thresholds = {_get(x, "id"): _get(x, "thresholdLevel") for x in _all(transition, "input")}
    conditions = []
    for term in terms:
        if _get(term, "resultLevel") != (default or "0"):
            formulas = [formula for math in _all(term, "math") for formula in math]
            if len(formulas) != 1:
                raise InputError(f"{place}: a function term needs one formula.")
            conditions.append(_formula_text(formulas[0], names, thresholds, place))
    text = " | ".join(conditions) or "0"
    if default == "1":
        text = f"!({text})" if conditions else "1"
    return parse_rule(text, source=f"{place}, as a rule")


def _formula_text(
    formula: Element, names: Mapping[str, str], thresholds: Mapping[str, str], place: str
) -> str:
    """Rewrite MathML as a rule, from its leaves upwards."""

    def level(leaf: Element) -> str:
        key = (leaf.text or "").strip()
        if _tag(leaf) == "ci" and key in names:
            return f"`{names[key].replace('`', '``')}`"
        number = {"ci": thresholds.get(key, ""), "cn": key, "true": "1", "false": "0"}
        if not re.fullmatch(r"\d{1,9}(\.0*)?", value := number.get(_tag(leaf), "")):
            raise InputError(f"{place}: <{_tag(leaf)}> '{key[:60]}' is no species and no level.")
        return value.partition(".")[0]

    depths, texts = {formula: 0}, dict[Element, str]()
    for node in formula.iter():
        depths |= dict.fromkeys(node, depths[node] + 1)
    if max(depths.values()) >= MAX_NESTING:
        raise InputError(f"{place}: formulas may nest {MAX_NESTING:,} deep. Flatten this one.")
    size = 0
    for node in reversed(depths):
        if _tag(node) != "apply" or not len(node):
            continue
        name = _tag(node[0])
        if name in _COMPARISONS and len(node) == 3:
            texts[node] = f"({_comparison(name, level(node[1]), level(node[2]))})"
            continue
        parts = [texts.pop(x, "") or _comparison("neq", level(x), "0") for x in node[1:]]
        size += sum(map(len, parts)) * (2 ** min(len(parts), 64) if name == "xor" else 0)
        if size > MAX_OPERATIONS:
            raise InputError(f"{place}: its xor is too large to expand. Split it.")
        texts[node] = _connective(name, parts, place)
    return texts.get(formula) or _comparison("neq", level(formula), "0")


def _comparison(name: str, left: str, right: str) -> str:
    genes = list(dict.fromkeys(side for side in (left, right) if side[0] == "`"))
    holding = []
    for values in itertools.product((0, 1), repeat=len(genes)):
        state = dict(zip(genes, values, strict=True))
        if _COMPARISONS[name](*(state[x] if x in state else int(x) for x in (left, right))):
            holding.append(" & ".join("!" * (1 - on) + gene for gene, on in state.items()) or "1")
    return " | ".join(holding) or "0"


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
