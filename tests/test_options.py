"""Each option is defined once, and library code leaves its spelling to the front end."""

import ast
import inspect
import re
from dataclasses import MISSING, fields
from pathlib import Path

import pytest

import exprlab

SOURCE = Path(exprlab.__file__).parent
PACKAGES = [p for p in map(exprlab.__getattr__, exprlab.__all__) if inspect.ismodule(p)]
FUNCTIONS = {
    f"{package.__name__}.{name}": member
    for package in PACKAGES
    for name in package.__all__
    if hasattr(member := getattr(package, name), "options")
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_keywords_are_those_of_the_options(name):
    function = FUNCTIONS[name]
    defaults = {item.name: item.default for item in fields(function.options)}
    for keyword, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            given = MISSING if parameter.default is parameter.empty else parameter.default
            assert given == defaults[keyword], keyword
            assert f"\n{keyword}\n    " in inspect.getdoc(function)


def test_every_option_is_a_keyword():
    keywords = {}
    for function in FUNCTIONS.values():
        keywords.setdefault(function.options, set()).update(inspect.signature(function).parameters)
    for options, offered in keywords.items():
        assert {item.name for item in fields(options)} <= offered, options


@pytest.mark.parametrize(
    "package", sorted(p.name for p in SOURCE.iterdir() if (p / "__init__.py").exists())
)
def test_only_the_command_spells_flags(package):
    if package == "cli":
        assert "--out" in (SOURCE / "cli/commands/inspect.py").read_text("utf-8")
        return
    spelled = []
    for path in (SOURCE / package).rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        # Docstrings, the definitions of flags, and whole command lines to copy are no messages.
        exempt = [n for n in ast.walk(tree) if _is_exempt(n)]
        skipped = {id(part) for node in exempt for part in ast.walk(node)}
        spelled += [
            f"{path.name}:{node.lineno}"
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and id(node) not in skipped
            if re.search(r"(?<![\w!-])--[a-z]", str(node.value))
        ]
    assert spelled == []


def _is_exempt(node):
    if isinstance(node, ast.Call):
        defines = any(keyword.arg == "flags" for keyword in node.keywords)
        return defines or getattr(node.func, "id", "") in ("Typed", "analysis_name")
    if isinstance(node, ast.JoinedStr | ast.Constant):
        return bool(re.match(r"f?['\"]exprlab ", ast.unparse(node)))
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def test_an_error_names_the_option_as_its_user_types_it(cli, tmp_path):
    exprlab.report.write(exprlab.simulate.diff_data(n_genes=50), tmp_path / "in", report=False)
    table = tmp_path / "in/expression.tsv"
    with pytest.raises(exprlab.InputError, match="contrasts= says"):
        exprlab.differential.compare(exprlab.read(table), contrasts="b - a", baseline="a")
    options = ["--contrast", "b - a", "--baseline", "a", "--out", tmp_path / "out"]
    assert "--contrast says" in cli("diff", table, *options, status=2).stderr
