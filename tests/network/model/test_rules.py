import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exprlab import InputError
from exprlab.network import BooleanNetwork, Rule, format_rule, parse_rule

NAMES = "abcd"
# Each expression comes with a plain function that says what it means.
leaves = st.sampled_from(
    [(name, lambda s, name=name: s[name]) for name in NAMES]
    + [("0", lambda s: False), ("1", lambda s: True)]
)
expressions = st.recursive(
    leaves,
    lambda inner: st.one_of(
        inner.map(lambda x: (f"!{x[0]}", lambda s: not x[1](s))),
        st.tuples(inner, inner, inner).map(
            lambda x: (
                f"({x[0][0]} | {x[1][0]} & {x[2][0]})",
                lambda s: x[0][1](s) or (x[1][1](s) and x[2][1](s)),
            )
        ),
    ),
    max_leaves=20,
)


def truth(rule, meaning):
    rows = itertools.product([False, True], repeat=len(rule.inputs))
    return [bool(meaning(dict(zip(rule.inputs, row, strict=True)))) for row in rows]


@given(expressions, st.booleans())
def test_parsing_and_printing_keep_the_meaning(expression, words):
    text, meaning = expression
    rule = parse_rule(text)
    again = parse_rule(format_rule(rule, words=words))
    assert rule.table.tolist() == again.table.tolist() == truth(rule, meaning)


@pytest.mark.parametrize("count", range(9))
def test_any_table_becomes_an_expression_with_that_table(count):
    for table in np.random.default_rng(count).integers(0, 2, (20, 1 << count)):
        rule = Rule.from_table([f"g{i}" for i in range(count)], table)
        assert rule.table.tolist() == table.tolist()


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("all(a, b, c, d, e)", lambda n: n == 5),
        ("any(a, b, c, d, e)", lambda n: n > 0),
        ("maj(a, b, c, d, e)", lambda n: n > 2),
        ("maj(a, b, c, d)", lambda n: n > 2),
        ("sumgt(a, b, c, d, e, 1)", lambda n: n > 1),
        ("sumlt(a, b, c, d, e, 3)", lambda n: n < 3),
        ("sumis(a, b, c, d, e, 2)", lambda n: n == 2),
        ("!sumis(a, b, c, d, e, 0)", lambda n: n != 0),
        ("sumgt(a, b, 7)", lambda n: False),
    ],
)
def test_counting_functions(text, holds):
    rule = parse_rule(text)
    assert rule.table.tolist() == truth(rule, lambda state: holds(sum(state.values())))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a & (b | c", "column 5: this '\\(' is never closed"),
        ("a & | b", "column 5: expected a gene"),
        ("a b", "column 3: expected '&' or '\\|'"),
        ("a)", "column 2: this '\\)' closes nothing"),
        ("a &", "column 4: .* the end of the rule"),
        ("a[-2]", "column 2: time delays"),
        ("sumgt(a, b)", "must be a number"),
        ("(" * 100_000 + "a" + ")" * 100_000, "may nest 5,000 deep"),
        ("maj(a,b,c,d,e,f,g," * 12 + "h" + ")" * 12, "2,000,000 operations"),
    ],
    ids=range(9),
)
def test_errors_give_their_place(text, message):
    with pytest.raises(InputError, match=message):
        parse_rule(text)


def test_deep_and_wide_rules_need_no_recursion_and_no_table():
    deep = parse_rule("!(a & " * 4000 + "b" + ")" * 4000)
    assert parse_rule(str(deep)).table.tolist() == deep.table.tolist() == [1, 1, 0, 1]
    wide = parse_rule(" | ".join(f"!g{i}" for i in range(3000)))
    network = BooleanNetwork.from_rules({"out": wide})
    assert not network.step(np.ones(3001))[0]
    assert set(wide.signs()) == {"-"}
    with pytest.raises(InputError, match="limited to 24 inputs"):
        _ = wide.table


def test_a_table_of_22_inputs_is_built_in_pieces():
    rule = parse_rule("g0 & !g1 & " + " & ".join(f"g{i}" for i in range(2, 22)))
    assert np.flatnonzero(rule.table).tolist() == [(1 << 22) - 1 - (1 << 20)]


def test_signs():
    assert parse_rule("a & !b & (c & !d | !c & d) & (e | !e)").signs() == tuple("+-±±0")


def test_fixing_changes_a_copy_and_checks_its_arguments():
    network = BooleanNetwork.from_rules({"A": "!B", "B": "A"})
    assert network.fix({"a": 0}).step([0, 0]).tolist() == [False, False]
    assert network.step([0, 0]).tolist() == [True, False]
    with pytest.raises(InputError, match="no gene 'C'"):
        network.fix({"C": 1})
    with pytest.raises(InputError, match="0 or 1"):
        network.fix({"A": 2})
