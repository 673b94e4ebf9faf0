"""Find asynchronous attractors with biodivine-aeon, in a process of its own.

Its decision diagrams can outgrow any memory and cannot be interrupted at will, so only a process
can bound them. The request arrives as JSON on standard input, and each attractor with more than
one state leaves as a line of JSON.
"""

import json
import sys
import threading
from contextlib import suppress
from itertools import islice
from typing import Any

_STACK_BYTES = 2**29


def _search(request: dict[str, Any]) -> None:
    import biodivine_aeon as aeon

    graph = aeon.AsynchronousGraph(aeon.BooleanNetwork.from_bnet(request["model"]))
    names, room = graph.network_variable_names(), request["states"]
    for attractor in aeon.Attractors.attractors(graph):
        states = attractor.vertices()
        if (size := states.cardinality()) == 1:
            continue
        listed = islice(states, min(room, request["states_each"]))
        texts = ["".join("01"[value] for value in state.values()) for state in listed]
        room -= len(texts)
        on = (states.intersect(graph.mk_subspace_vertices({name: True})) for name in names)
        activity = [part.cardinality() / size for part in on] if len(texts) < size else None
        sys.stdout.write(json.dumps({"size": size, "states": texts, "activity": activity}) + "\n")
        sys.stdout.flush()
    sys.stdout.write('"done"\n')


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
