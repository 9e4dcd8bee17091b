"""Blocks of an experiment that no network is trained on, and the error of free runs through them."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Indices, Mask
from phasecast.dynamics.networks.experiment import Experiment
from phasecast.dynamics.networks.network import StateSpaceNetwork

_BLOCK_ENDS, _BLOCK_SHARE, _LONGEST_BLOCK = (0.5, 1.0), 0.12, 1000
_HISTORY = 40
_FARTHEST = 10.0  # standard deviations: the error of a run that has escaped


@dataclass(frozen=True, eq=False)
class Holdout:
    experiment: Experiment
    is_held: Mask

    @classmethod
    def of(cls, experiment: Experiment, turn: float = 0.0) -> Holdout:
        """`turn` moves the blocks back by that share of the way between them."""
        is_held, size = np.zeros(len(experiment), bool), min(int(_BLOCK_SHARE * len(experiment)), _LONGEST_BLOCK)
        for share in _BLOCK_ENDS:
            is_held[: int((share - turn / 2) * len(experiment))][-size:] = True
        return cls(experiment, is_held)

    @classmethod
    def whole(cls, experiment: Experiment) -> Holdout:
        """For one run through each recording."""
        return cls(experiment, np.ones(len(experiment), bool))

    @property
    def training(self) -> Experiment:
        return self.experiment.selected(~self.is_held)

    def error(self, network: StateSpaceNetwork) -> float:
        """The root mean square error. Each run starts from what the filter finds in the samples before it."""
        experiment, squares = self.experiment.delayed(network.delays), []
        values, inputs = experiment.values, experiment.inputs
        for first, origin, stop in self._runs():
            start = network.filter(values[first:origin], inputs[first:origin]).path[-1:]
            run = np.nan_to_num(network.run(start, inputs[None, origin - 1 : stop - 1])[0], nan=_FARTHEST)
            errors = (run - values[origin:stop]).ravel()
            squares.append(np.minimum(errors[~np.isnan(errors)] ** 2, _FARTHEST**2))
        every = np.concatenate([[], *squares])
        return float(np.sqrt(every.mean() + 1e-30)) if len(every) else _FARTHEST

    def _runs(self) -> Indices:
        """Rows of where a history begins, where its free run does, and where that stops."""
        edges = self.experiment.edges
        cuts = np.union1d(edges, np.flatnonzero(np.diff(self.is_held)) + 1)
        starts, stops = cuts[:-1], cuts[1:]
        begun = edges[np.searchsorted(edges, starts, "right") - 1]
        origins = np.maximum(starts, begun + _HISTORY // 2)
        runs = np.column_stack([np.maximum(origins - _HISTORY, begun), origins, stops])
        return runs[self.is_held[starts] & (origins < stops)]
