"""Other programs' text formats: those that are rewritten as ``.bnet``, and those that are refused.

Rewriting keeps every rule on its line and in its columns, so that errors name the right place.
"""

import re
from collections import defaultdict

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.io.networks.bnet import MAX_TOTAL_OPERATIONS
from exprlab.network.dynamics.aeon_support import ABSENT, has_aeon

_EXPORT = "Export it as SBML-qual or .bnet, for example with bioLQM."
_NO_RULES = (
    "It says who regulates whom, but not by what rule. A model has a line for each gene, like "
    "'A, B & !C', under the header 'targets, factors'."
)
_WORD = r'"?+[^\s,;"!&|()#]++"?+'
_SIGN = r'"?(?:[-+]|-1|\+1|-+[>|]|activat\w+|inhibit\w+|repress\w+|positive|negative|p[pd])"?'
_REFUSED = {
    r"(?mi)^[ \t]*+node\s++\w++\s*+\{": f"a MaBoSS file. {_EXPORT}",
    r"(?m)^[ \t]*+(?:\S+\.istate|max_time|sample_count) *+=.*;": f"a MaBoSS file. {_EXPORT}",
    r'\A\s*+\{\s*+"': f"a JSON file, such as BioModelAnalyzer's or Cytoscape's. {_EXPORT}",
    r"(?m)^[ \t]*+[\w:]++[ \t]*+<-": f"a list of rules like bioLQM's .mnet. {_EXPORT}",
    r"(?m)^MODULE +main\b": f"a NuSMV file. {_EXPORT}",
    r"\A\s*+(?:strict +)?(?:di)?graph\b[^\n,]*+(?<=[{\[])": f"a Graphviz or GML graph. {_NO_RULES}",
    r'(?i)\A[\s#"]*+(?:regulators?|sources?|from|tfs?|node_?1|gene_?1)[\t,; "]++'
    r'(?:\w++[\t,; "]++)?(?:targets?|to|node_?2|gene_?2)\b': f"an edge list. {_NO_RULES}",
}
_EDGE = re.compile(
    rf"{_WORD}(?:[\t, ]++(?:{_SIGN}[\t, ]++{_WORD}|{_WORD}[\t, ]++{_SIGN})|[\t ]++1[\t ]++{_WORD})"
)
_PAIR = re.compile(rf"{_WORD}\t(?![01]$){_WORD}(?:\t[-+.\d]++)?")
_REGULATION = re.compile(r"\s*+(\w++)\s*+-([>|?])\??\s*+(\w++)\s*+")
_UPDATE = re.compile(r"(?m)^([ \t]*+)\$([ \t]*+(\w++)[ \t]*+):")
_ASSIGNMENT = re.compile(
    r"(?m)^([ \t]*+(?:\d++[ \t]*+:)?)([ \t]*+([^\s*=,#`]++)[ \t]*+)\*(?=[ \t]*+=)"
)
_INITIAL = re.compile(r"(?i)\s*+((?:[^\s*=]++\s*+=\s*+)++)(true|false|random|[01])\s*+")
_MAX_EXPANDED = 2000
"""aeon expands xor and implication by recursion, so it gets only rules this short."""


def as_bnet(text: str, source: str, record: Provenance) -> tuple[str, Provenance]:
    """Return the rules of a text file as ``.bnet`` lines, with a record of what was assumed."""
    if re.search(r'(?im)^[ \t"]*+targets\W++factors', text):
        return text, record
    if _UPDATE.search(text):
        return _from_aeon(text, source), record
    for pattern, verdict in _REFUSED.items():
        if re.search(pattern, text[: 2**16]):
            raise InputError(f"{source} is {verdict}")
    if _ASSIGNMENT.search(text):
        return _from_booleannet(text, source, record)
    lines = [x.strip() for x in text[: 2**16].split("\n")[:200] if x.strip() and x[0] != "#"]
    signed = all(_EDGE.fullmatch(x) or _REGULATION.fullmatch(x) for x in lines[1:] or lines)
    if lines and (signed or (len(lines) > 1 and all(map(_PAIR.fullmatch, lines)))):
        raise InputError(f"{source} is an edge list. {_NO_RULES}")
    return text, record


def _from_aeon(text: str, source: str) -> str:
    lines, ruled = [], set()
    regulators: dict[str, set[tuple[str, str]]] = defaultdict(set)
    size = 0
    for number, line in enumerate(text.split("\n"), start=1):
        code, place = line.partition("#")[0], f"{source}, line {number}"
        if edge := _REGULATION.fullmatch(code):
            regulators.setdefault(edge[1], set())
            regulators[edge[3]].add((edge[1], edge[2]))
            code = ""
        elif update := _UPDATE.match(code):
            ruled.add(update[3])
            code = f"{update[1]} {update[2]},{_plain_rule(code[update.end() :], place)}"
        elif code.strip():
            raise InputError(f"{place}: expected a regulation like 'A -> B', or '$B: A'.")
        if (size := size + len(code)) > 10 * MAX_TOTAL_OPERATIONS:
            raise InputError(f"{place}: a model may have {MAX_TOTAL_OPERATIONS:,} operations.")
        lines.append(code)
    inputs = sorted(regulators.keys() - ruled)
    if unknown := preview(gene for gene in inputs if regulators[gene] - {(gene, ">")}):
        raise InputError(
            f"{source} leaves the rules of {unknown} unknown, so it stands for many networks. "
            "Give each a line like '$B: A & !C'."
        )
    return "\n".join(lines + [f"{gene}, {gene}" for gene in inputs])


def _plain_rule(text: str, place: str) -> str:
    """Rewrite aeon's further operators in terms of AND, OR and NOT."""
    if unknown := re.search(r"\b(\w++)\s*+\(", text):
        raise InputError(f"{place}: {unknown[1]} is an unknown function. Write its rule out.")
    if not re.search(r"[\^?]|=>", text):
        return text
    if len(text) > _MAX_EXPANDED or len(re.findall(r"[\^?<]", text)) > 12:
        raise InputError(f"{place}: this rule is too large to expand. Write it with &, | and !.")
    if not has_aeon():
        raise InputError(f"{place}: this rule needs {ABSENT}. Write it with &, | and !.")
    import biodivine_aeon as aeon

    try:
        rule = aeon.BooleanNetwork.from_bnet(f"_rule_, {text}").get_update_function("_rule_")
    except RuntimeError as error:
        raise InputError(f"{place}: the rule cannot be read ({error}).") from error
    return "" if rule is None else str(rule.to_and_or_normal_form())


def _from_booleannet(text: str, source: str, record: Provenance) -> tuple[str, Provenance]:
    lines, ruled, ranks, initial = [], set(), set(), dict[str, str]()
    for number, line in enumerate(text.split("\n"), start=1):
        code = line.partition("#")[0]
        if rule := _ASSIGNMENT.match(code):
            ruled.add(rule[3])
            ranks.add(rule[1].strip(": \t"))
            code = f"{' ' * len(rule[1])}{rule[2]} {code[rule.end() :]}"
            if re.search(r"(?i)\brandom\b", code):
                raise InputError(f"{source}, line {number}: write Random as rules in a .pbn file.")
        elif start := _INITIAL.fullmatch(code):
            initial |= dict.fromkeys(start[1].replace("=", " ").split(), start[2].lower())
            code = ""
        elif "=" in code:
            raise InputError(
                f"{source}, line {number}: a rule needs a star, like 'A* = B', and an initial "
                "value is True, False or Random."
            )
        lines.append(code)
    unruled = {gene: value for gene, value in initial.items() if gene not in ruled}
    lines += [f"{gene}, {gene if x == 'random' else x}" for gene, x in unruled.items()]
    held = preview(f"{gene} = {x}" for gene, x in unruled.items() if x != "random")
    notes = {
        f"Genes without a rule are held at their initial value: {held}.": held,
        "The ranks of the rules were not used: all genes update alike.": len(ranks) > 1,
    }
    steps = ["The file's initial values were not used as a start."] if initial else []
    warnings = [note for note, applies in notes.items() if applies]
    return "\n".join(lines), record.add(steps=steps, warnings=warnings)
