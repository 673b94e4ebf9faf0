"""Boolean and probabilistic networks. Everything here loads on first use."""

from typing import TYPE_CHECKING

from exprlab._core.lazy import lazy_exports

if TYPE_CHECKING:
    from exprlab.network.binarization import binarize
    from exprlab.network.classes.classification import Classification, classify
    from exprlab.network.classes.membership import (
        activities,
        classify_functions,
        count_forcing,
        in_class,
    )
    from exprlab.network.classes.sampling import class_members, sample_functions
    from exprlab.network.dynamics.paths import trajectory
    from exprlab.network.dynamics.result import Attractors
    from exprlab.network.dynamics.search import attractors
    from exprlab.network.inference import infer
    from exprlab.network.inferred import InferredNetwork
    from exprlab.network.model import BooleanNetwork
    from exprlab.network.order.ensembles import random_network
    from exprlab.network.order.measures import ensemble_order, measure_order
    from exprlab.network.order.result import Order
    from exprlab.network.probabilistic.chain import transition_matrix
    from exprlab.network.probabilistic.dbn import DynamicBayesianNetwork, Node
    from exprlab.network.probabilistic.from_dbn import from_dbn, from_transition_matrix
    from exprlab.network.probabilistic.influence import influences
    from exprlab.network.probabilistic.intervention import rank_interventions
    from exprlab.network.probabilistic.intervention_result import Interventions
    from exprlab.network.probabilistic.learning import LearnedNetwork, learn_pbn
    from exprlab.network.probabilistic.model import Predictor, ProbabilisticNetwork
    from exprlab.network.probabilistic.sampling import simulate_series
    from exprlab.network.probabilistic.smoothing import Smoothing, smooth
    from exprlab.network.probabilistic.steady import SteadyState, steady_state
    from exprlab.network.probabilistic.to_dbn import to_dbn
    from exprlab.network.rule import Rule
    from exprlab.network.syntax import format_rule, parse_rule
    from exprlab.network.transitions import Transitions, transitions_of

__all__ = [
    "Attractors",
    "BooleanNetwork",
    "Classification",
    "DynamicBayesianNetwork",
    "InferredNetwork",
    "Interventions",
    "LearnedNetwork",
    "Node",
    "Order",
    "Predictor",
    "ProbabilisticNetwork",
    "Rule",
    "Smoothing",
    "SteadyState",
    "Transitions",
    "activities",
    "attractors",
    "binarize",
    "class_members",
    "classify",
    "classify_functions",
    "count_forcing",
    "ensemble_order",
    "format_rule",
    "from_dbn",
    "from_transition_matrix",
    "in_class",
    "infer",
    "influences",
    "learn_pbn",
    "measure_order",
    "parse_rule",
    "random_network",
    "rank_interventions",
    "sample_functions",
    "simulate_series",
    "smooth",
    "steady_state",
    "to_dbn",
    "trajectory",
    "transition_matrix",
    "transitions_of",
]

_HOMES = {
    "Attractors": "dynamics.result",
    "BooleanNetwork": "model",
    "Classification": "classes.classification",
    "DynamicBayesianNetwork": "probabilistic.dbn",
    "InferredNetwork": "inferred",
    "Interventions": "probabilistic.intervention_result",
    "LearnedNetwork": "probabilistic.learning",
    "Node": "probabilistic.dbn",
    "Order": "order.result",
    "Predictor": "probabilistic.model",
    "ProbabilisticNetwork": "probabilistic.model",
    "Rule": "rule",
    "Smoothing": "probabilistic.smoothing",
    "SteadyState": "probabilistic.steady",
    "Transitions": "transitions",
    "activities": "classes.membership",
    "attractors": "dynamics.search",
    "binarize": "binarization",
    "class_members": "classes.sampling",
    "classify": "classes.classification",
    "classify_functions": "classes.membership",
    "count_forcing": "classes.membership",
    "ensemble_order": "order.measures",
    "format_rule": "syntax",
    "from_dbn": "probabilistic.from_dbn",
    "from_transition_matrix": "probabilistic.from_dbn",
    "in_class": "classes.membership",
    "infer": "inference",
    "influences": "probabilistic.influence",
    "learn_pbn": "probabilistic.learning",
    "measure_order": "order.measures",
    "parse_rule": "syntax",
    "random_network": "order.ensembles",
    "rank_interventions": "probabilistic.intervention",
    "sample_functions": "classes.sampling",
    "simulate_series": "probabilistic.sampling",
    "smooth": "probabilistic.smoothing",
    "steady_state": "probabilistic.steady",
    "to_dbn": "probabilistic.to_dbn",
    "trajectory": "dynamics.paths",
    "transition_matrix": "probabilistic.chain",
    "transitions_of": "transitions",
}

__getattr__, __dir__ = lazy_exports(__name__, __all__, _HOMES)
