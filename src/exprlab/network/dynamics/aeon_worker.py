"""Search a network with biodivine-aeon, in a process of its own.

Its decision diagrams can outgrow any memory and cannot be interrupted at will, so only a process
can bound them. The request arrives as JSON on standard input, and the answers leave as lines of
JSON: one for each attractor of several states, or one for all steady states or trap spaces.
"""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

_STACK_BYTES = 2**29
_MAX_LISTED = 250_000
_EXAMPLES = 100


def _attractors(graph: Any, inputs: list[str]) -> Iterator[Any]:
    """Yield the attractors of several states, for one setting of the inputs at a time."""
    import biodivine_aeon as aeon

    for values in product((False, True), repeat=len(inputs)):
        setting = dict(zip(inputs, values, strict=True))
        settled = aeon.Percolation.percolate_subspace(graph, setting) | {
            graph.find_network_variable(name): value for name, value in setting.items()
        }
        core, downstream = _feedback_core(graph, settled)
        if not core:
            continue
        # Genes that feed no loop cannot change the number of attractors, only their size.
        space = graph.mk_subspace(settled | dict.fromkeys(downstream, False))
        options: Any = {"graph": graph, "active_variables": core}
        for attractor in aeon.Attractors.attractors(options, space, core):
            if attractor.is_singleton():
                continue
            state = attractor.pick_singleton()
            for variable in downstream:
                updated = graph.var_post(variable, state)
                state = state if updated.is_empty() else updated
            yield aeon.Reachability.forward_superset(graph, state).vertices()


def _feedback_core(graph: Any, settled: dict[Any, bool]) -> tuple[list[Any], list[Any]]:
    """Split the other genes into those that feed a loop and the rest, regulators first."""
    context = graph.symbolic_context()
    bits = {gene: context.find_network_bdd_variable(gene) for gene in graph.network_variables()}
    values = {bits[gene]: value for gene, value in settled.items()}
    reads = {
        gene: graph.mk_update_function(gene).r_restrict(values).support_set()
        for gene in bits
        if gene not in settled
    }
    downstream: list[Any] = []
    while True:
        read = set().union(*reads.values())
        if not (unread := [gene for gene in reads if bits[gene] not in read]):
            return list(reads), downstream[::-1]
        downstream += unread
        reads = {gene: inputs for gene, inputs in reads.items() if bits[gene] in read}


def _search(request: dict[str, Any]) -> None:
    import biodivine_aeon as aeon

    network = aeon.BooleanNetwork.from_bnet(request["model"]).infer_valid_graph()
    if request["only"]:
        sys.stdout.write(json.dumps(_counted(network, request)) + "\n")
    else:
        _write_attractors(aeon.AsynchronousGraph(network), request)
    sys.stdout.write('"done"\n')


def _counted(network: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Count the steady states or the minimal trap spaces, and list the first, with * for free."""
    import biodivine_aeon as aeon

    found: Any
    if request["only"] == "steady":
        found = aeon.FixedPoints.symbolic_vertices(aeon.AsynchronousGraph(network))
    else:
        context = aeon.SymbolicSpaceContext(network)
        graph = aeon.AsynchronousGraph(network, context)
        found = aeon.TrapSpaces.minimal_symbolic(context, graph).spaces()
    marks = {False: "0", True: "1", None: "*"}
    texts = ["".join(map(marks.__getitem__, x.values())) for x in islice(found, request["states"])]
    return {"size": found.cardinality(), "states": texts}


def _write_attractors(graph: Any, request: dict[str, Any]) -> None:
    names, room = graph.network_variable_names(), request["states"]
    for states in _attractors(graph, request["inputs"]):
        size = states.cardinality()
        listed = islice(states, min(room, size if size <= _MAX_LISTED else _EXAMPLES))
        texts = ["".join("01"[value] for value in state.values()) for state in listed]
        room -= len(texts)
        on = (states.intersect(graph.mk_subspace_vertices({name: True})) for name in names)
        activity = [part.cardinality() / size for part in on] if len(texts) < size else None
        sys.stdout.write(json.dumps({"size": size, "states": texts, "activity": activity}) + "\n")
        sys.stdout.flush()


def main() -> None:
    """Answer the request on standard input."""
    request = json.load(sys.stdin)
    with suppress(ImportError, ValueError, OSError):  # Not every system has these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (request["seconds"],) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (request["bytes"] + _STACK_BYTES,) * 2)
    # Its parser recurses once for each operation of a rule.
    with suppress(ValueError):
        threading.stack_size(_STACK_BYTES)
    threading.Thread(target=_search, args=(request,)).start()


if __name__ == "__main__":
    main()
