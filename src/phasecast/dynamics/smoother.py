"""A linear state-space model of a record, which whitens regressors and smooths the states."""

from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.kalman import filter_columns, filter_gains, smooth_backwards
from phasecast.dynamics.record import Record


class Smoothed(NamedTuple):
    """`excess` is, for each disturbance and then each noise, the factor by which the data asks for more variance."""

    states: Array
    excess: Array
    surprises: Array  # (nodes, channels): each value's error, as judged by all others, in standard deviations


class Smoother:
    """The state moves by the transition matrices that start in column 1 of `bundles`, and is disturbed on the way.

    `disturbances` (nodes, states) and `noise` (channels) are variances, and `prior` those of a stretch's first state.
    """

    def __init__(self, record: Record, bundles: Array, disturbances: Array, noise: Array, prior: Array) -> None:
        self.record, self.bundles, self.disturbances = record, bundles, disturbances
        self.noises = np.where(record.observed, noise * record.weights, np.nan)
        nodes, states = disturbances.shape
        self.gains = np.empty((nodes, record.channels, states + 1))
        self.covariances = np.empty((nodes, states, states))
        filter_gains(bundles, disturbances, self.noises, record.firsts, prior, self.gains, self.covariances)

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.gains[:, :, -1][self.record.observed]).sum())

    def filtered_covariance(self, node: int) -> Array:
        """The state's, given the values up to and at a node."""
        gains = self.gains[node, self.record.observed[node]]
        return self.covariances[node] - (gains[:, :-1].T * gains[:, -1]) @ gains[:, :-1]

    def whiten(self, forcing: Array, observed: Array) -> Array:
        """The innovations (values, columns) where the states are also pushed by `forcing` (nodes, states, columns).

        If the push is column 0 plus a combination of the others, the innovations are that same combination.
        """
        return self._filter(forcing, observed)[0].reshape(observed.size, -1)

    def smooth(self, forcing: Array, observed: Array) -> Smoothed:
        """The most likely states under one `forcing` (nodes, states)."""
        innovations, states = self._filter(forcing[:, :, None], observed)
        variances = np.hstack([self.disturbances, np.where(self.record.observed, self.noises, 0.0)])
        scores = np.zeros((2, *variances.shape))
        firsts = self.record.firsts
        smooth_backwards(self.bundles, firsts, self.gains, self.covariances, innovations[:, :, 0], states, scores)
        found, expected = np.einsum("stk,tk->sk", scores, variances) + 1e-300
        squares, precisions = scores[:, :, states.shape[1] :]
        return Smoothed(states, found / expected, np.sqrt(squares / (np.abs(precisions) + 1e-300)))

    def _filter(self, forcing: Array, observed: Array) -> tuple[Array, Array]:
        innovations, means = np.zeros((*observed.shape, forcing.shape[2])), np.empty(forcing.shape[:2])
        forcing, observed = np.ascontiguousarray(forcing), np.ascontiguousarray(observed)
        filter_columns(self.bundles, forcing, observed, self.record.firsts, self.gains, innovations, means)
        return innovations, means
