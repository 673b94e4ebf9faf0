"""The bladder cancer model of Remy et al., and its mutants and fates by other tools."""

import biodivine_aeon as aeon
import numpy as np

from exprlab.network import format_rule
from validation._harness import data_folder

STIMULATED = {"v_EGFR_stimulus": 1, "v_FGFR3_stimulus": 1, "v_GrowthInhibitors": 1}


def bladder_path(name="model.bnet"):
    return data_folder() / "models" / "bbm183" / name


def held_by(mutant):
    """Read a mutant's name."""
    return {x[:-2]: int(x[-1]) for x in mutant.split(",") if "=" in x}


def aeon_attractors(text, held):
    """Return biodivine-aeon's graph and attractors, for the text of a .bnet with genes held."""
    network = aeon.BooleanNetwork.from_bnet(text)
    for gene, value in held.items():
        network.set_update_function(gene, "true" if value else "false")
    graph = aeon.AsynchronousGraph(network.infer_valid_graph())
    return graph, aeon.Attractors.attractors(graph)


def maboss_simulation(network, start, runs, shown, *, duration=20):
    """Return a MaBoSS simulation with all rates 1. Genes not in ``start`` begin at random.

    Only the genes ``shown`` are followed over time, which is what makes MaBoSS quick.
    """
    import cmaboss

    rates = "rate_up = @logic ? 1 : 0; rate_down = @logic ? 0 : 1;"
    pairs = zip(network.genes, network.rules, strict=True)
    nodes = "\n".join(f"node {x} {{ logic = {format_rule(rule)}; {rates} }}" for x, rule in pairs)
    settings = [f"{gene}.istate = {value};" for gene, value in start.items()]
    settings.append(
        f"time_tick = 0.2; max_time = {duration}; sample_count = {runs}; discrete_time = 0; "
        "use_physrandgen = 0; seed_pseudorandom = 1; thread_count = 1; statdist_traj_count = 0;"
    )
    settings += [f"{gene}.is_internal = {int(gene not in shown)};" for gene in network.genes]
    return cmaboss.MaBoSSSim(network_str=nodes, config_str="\n".join(settings))


def maboss_steady_states(result, genes):
    """Return MaBoSS's probability of each steady state, by its values."""
    table = result.get_fp_table().values()
    return {
        tuple(np.isin(genes, names.split(" -- ")).astype(int)): chance for chance, names in table
    }
