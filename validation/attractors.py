"""Attractors and model files.

Synchronous references are stored runs of BoolNet on published and random models of 5 to 101 genes.
Asynchronous ones are stored runs of biodivine-aeon and biobalm; exprlab calls aeon too, but on a
reduced problem. For the exports, BoolNet and aeon load the files that exprlab writes for 20 random
models, which have constant rules and names such as `H2-K1`.
"""

import json
import tempfile
from pathlib import Path

import biodivine_aeon as aeon
import numpy as np

from benchmarks._timing import run_r
from exprlab.io import read_network, write_network
from exprlab.network import BooleanNetwork, Rule, attractors
from validation._harness import Row, data_folder
from validation._plain_networks import state_texts

NAMES = ["H2-K1", "H2_K1", "2310001A20Rik", "all", "TNF α", "007", "p53", "P53"]
BOOLNET = """
for (path in args) {
  net <- if (endsWith(path, "sbml")) loadSBML(path) else loadNetwork(path)
  net$fixed[] <- -1
  found <- getAttractors(net, returnTable = TRUE)
  cat(vapply(seq_along(found$attractors), function(i) {
    states <- apply(getAttractorSequence(found, i), 1, paste, collapse = "")
    paste(c(sort(states), found$attractors[[i]]$basinSize), collapse = ",")
  }, ""), "\\n")
}
"""


def measure() -> list[Row]:
    folder = data_folder() / "networks"
    return [*synchronous(folder), *asynchronous(folder), *exports()]


def all_equal(what, outcomes):
    return Row(what, f"{sum(outcomes)} of {len(outcomes)}", goal="all", met=all(outcomes))


def synchronous(folder):
    outcomes = []
    for path in sorted((folder / "reference/sync").glob("*.json")):
        reference = json.loads(path.read_text())
        result = attractors(read_network(next(folder.glob(f"*/{reference['model']}"))))
        lengths = result.table["size"].astype(str).value_counts().to_dict()
        equal = result.complete and lengths == reference["count_by_length"]
        if listed := reference.get("attractors"):
            equal &= state_texts(result) == [x["states"] for x in listed]
        if reference["method"] == "exhaustive":
            equal &= result.table["basin"].tolist() == [x["basin"] for x in listed]
        outcomes.append(equal)
    yield all_equal("Models whose synchronous attractors and basins equal BoolNet's", outcomes)
    yeast = attractors(read_network(folder / "models/li2004_budding_yeast.bnet"))
    stored = json.loads((folder / "reference/sync/li2004_budding_yeast.json").read_text())
    largest = sorted((x["basin"] for x in stored["attractors"]), reverse=True)[:3]
    ours, theirs = (", ".join(map(str, x)) for x in (yeast.leading(3)["basin"], largest))
    yield Row(
        "Largest basins of Li's yeast model", ours, f"BoolNet {theirs}", "equal", ours == theirs
    )


def asynchronous(folder):
    references = json.loads((folder / "reference/async_attractors.json").read_text())["models"]
    outcomes, unsolved = [], []
    for name, reference in references.items():
        count = reference.get("async_attractors", reference.get("biobalm_attractors"))
        network = read_network(folder / "models" / name)
        result = attractors(network, update="async", time_limit=600 if count else 10)
        sizes = sorted(result.table["size"])
        equal = sizes.count(1) == reference["fixed_points"]
        if count:
            larger = sizes[sizes.count(1) :]
            equal &= len(sizes) == count and larger == reference.get("complex_sizes", larger)
        (outcomes if count else unsolved).append(equal)
    yield all_equal("Models whose asynchronous attractors equal the reference", outcomes)
    yield all_equal("Models with only fixed points as a reference, all found", unsolved)


def random_model(rng):
    sizes = rng.permutation([0, 0, *rng.integers(1, 4, len(NAMES) - 2)])
    rules = [
        Rule.from_table(rng.choice(NAMES, k, replace=False).tolist(), rng.integers(0, 2, 1 << k))
        for k in sizes
    ]
    return BooleanNetwork(NAMES, rules)


def exports():
    rng = np.random.default_rng(0)
    models = [random_model(rng) for _ in range(20)]
    cycles, sizes = [], []
    for model in models:
        result = attractors(model)
        pairs = zip(state_texts(result), result.table["basin"], strict=True)
        cycles.append({",".join([*sorted(states), str(basin)]) for states, basin in pairs})
        sizes.append(sorted(attractors(model, update="async").table["size"]))
    for suffix in (".bnet", ".sbml"):
        with tempfile.TemporaryDirectory() as scratch:
            paths = [write_network(x, Path(scratch, f"{i}{suffix}")) for i, x in enumerate(models)]
            lines = run_r("BoolNet", BOOLNET, *paths).splitlines()
            loaded = [aeon.BooleanNetwork.from_file(str(path)) for path in paths]
        same = [set(line.split()) == ours for line, ours in zip(lines, cycles, strict=True)]
        yield all_equal(f"{suffix} exports in which BoolNet finds the same attractors", same)
        found = (aeon.Attractors.attractors(aeon.AsynchronousGraph(x)) for x in loaded)
        theirs = [sorted(attractor.cardinality() for attractor in each) for each in found]
        same = [a == b for a, b in zip(sizes, theirs, strict=True)]
        yield all_equal(f"{suffix} exports in which aeon finds the same attractors", same)
