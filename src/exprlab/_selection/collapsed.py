"""The probit sampler with latent variables."""

from dataclasses import dataclass, replace

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._selection import latent_kernel as kernel
from exprlab._selection.class_kernel import Chains
from exprlab._selection.classes import ClassModel
from exprlab._selection.direct import first_chains
from exprlab._selection.posterior import Draws
from exprlab._selection.runs import Schedule, draw_buffers, entry_by, filled


@dataclass(frozen=True)
class CollapsedSampler:
    """Moves on the set given z, alternating with draws of z given the set. Two classes only."""

    model: ClassModel

    @property
    def n_candidates(self) -> int:
        return self.model.n_candidates

    @property
    def round_length(self) -> int:
        return int(np.clip(1e8 // (self.model.problem.rows.shape[1] + 150), 20_000, 500_000))

    def start(self, chains: int, rng: np.random.Generator) -> tuple[Chains, Floats]:
        latent = np.abs(rng.normal(size=(chains, self.model.problem.rows.shape[1])))
        return first_chains(self.model, chains, rng), latent

    def advance(
        self,
        state: tuple[Chains, Floats],
        visits: Floats,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> tuple[tuple[Chains, Floats], Draws, Floats]:
        model, problem = self.model, self.model.problem
        chains, latent = Chains._make(part.copy() for part in state[0]), state[1].copy()
        room = chains.members.shape[1]
        proposed = np.zeros(room, dtype=np.int64)
        work = kernel.Work(np.zeros((room, room)), np.zeros(room), np.zeros(room), proposed)
        out = draw_buffers(schedule.sweeps, room, problem.n_fixed, 1)
        exchanges, entry = np.zeros(len(schedule.heats)), entry_by(visits)
        used = kernel.sweep(problem, entry, chains, latent, work, schedule, out, exchanges, rng)
        draws = filled(out, used)
        fits = model.log_likelihood(model.predictors(draws))
        return (chains, latent), replace(draws, log_likelihood=fits), exchanges
