"""A straight line plus periodic waves, fitted by generalised least squares."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from phasecast.analysis.uneven.noise import Noise, likeliest_noise
from phasecast.base.arrays import Array

UNRESOLVED = 0.4  # cycles in the record, within which two frequencies are one
_LOW_MULTIPLE = 24  # higher ones lie so close that any frequency is near one
_RIDGE = 1e-10  # of the largest column's sum of squares: on a lattice, two harmonics can be one and the same
_MAX_REFITS = 5  # two or three are usual
_RESOLUTION = 16  # samples to a cycle, beyond which they tell nothing new of its shape
_MAX_STEP = 0.3  # in cycles of a wave's last harmonic, which keeps a frequency on its own peak


@dataclass(frozen=True)
class Wave:
    """A periodic function as a Fourier series of so many harmonics."""

    frequency: float
    harmonics: int = 1

    def columns(self, times: Array) -> Array:
        """The cosine and the sine of each harmonic in turn."""
        turns = np.exp(2j * np.pi * self.frequency * times)
        return np.cumprod(np.broadcast_to(turns[:, None], (len(times), self.harmonics)), axis=1).view(np.float64)


def is_harmonic(frequency: float, fundamental: float, most: int = _LOW_MULTIPLE) -> bool:
    """Whether the record cannot tell a frequency from a low multiple of another, or from that itself."""
    order = round(frequency / fundamental)
    return 1 <= order <= most and abs(frequency - order * fundamental) < UNRESOLVED


@dataclass(frozen=True, eq=False)
class WaveFit:
    """`weights` has the coefficients of each wave's columns, and `errors` the standard error of its frequency."""

    times: Array
    values: Array
    waves: tuple[Wave, ...]
    weights: tuple[Array, ...]
    errors: Array
    residual: Array
    noise: Noise
    deviance: float

    @property
    def freedom(self) -> int:
        """The number of samples less that of the line's and the waves' parameters."""
        return len(self.times) - 2 - sum(2 * wave.harmonics + 1 for wave in self.waves)

    def count_for(self, wave: Wave) -> float:
        """The number of samples, where those too close in time for a wave to tell apart count as one."""
        return 1 + float(np.minimum(np.diff(self.times) * (_RESOLUTION * wave.frequency * wave.harmonics), 1).sum())

    def whitened(self, *columns: Array) -> Array:
        """The columns, as rows, in a basis in which this fit's noise is white."""
        return self.noise.whitened(self.times, np.column_stack(columns)).T

    def curve(self, position: int, times: Array) -> Array:
        """The values of one wave."""
        return self.waves[position].columns(times) @ self.weights[position]

    def with_waves(self, *waves: Wave, steps: int = 2) -> WaveFit:
        """The fit of these waves instead, from this one's noise."""
        return fit_waves(self.times, self.values, waves, self.noise, steps)

    def settled(self) -> WaveFit:
        """Refit the waves and the noise in turn. Whatever this left undone would count as the next wave's gain."""
        fit = self
        for _ in range(_MAX_REFITS):
            previous, fit = fit, fit.with_waves(*fit.waves)
            if fit.noise == previous.noise:
                break
        return fit

    def gains(self, wave: Wave) -> tuple[Array, float]:
        """What each harmonic of a further wave in turn takes off the whitened sum of squares, and that sum."""
        whitened = self.whitened(_design(self.times, (*self.waves, wave)), self.residual)
        products = whitened @ whitened.T
        factor = np.linalg.cholesky(_steadied(products[:-1, :-1]))
        parts = linalg.solve_triangular(factor, products[-1, :-1], lower=True)
        return (parts[-2 * wave.harmonics :] ** 2).reshape(-1, 2).sum(axis=1), float(products[-1, -1])


def fit_waves(times: Array, values: Array, waves: tuple[Wave, ...], noise: Noise, steps: int) -> WaveFit:
    """Take Gauss-Newton steps in the frequencies, then refit the noise to what the waves leave."""
    errors = np.full(len(waves), np.inf)
    for step in range(steps + 1):
        design = _design(times, waves)
        whitened = noise.whitened(times, np.column_stack([design, values]))
        products = whitened.T @ whitened
        solution = np.linalg.solve(_steadied(products[:-1, :-1]), products[-1, :-1]).astype(np.float64)
        ends = np.cumsum([2, *(2 * wave.harmonics for wave in waves)])
        weights = np.split(solution, ends)[1:-1]
        if step == steps or not waves:
            break
        parts = zip(np.split(design, ends, axis=1)[1:-1], weights, strict=True)
        slopes = np.column_stack([(times - 0.5) * _rate(columns, each) for columns, each in parts])
        shifts, errors = _newton_step(whitened, solution, noise.whitened(times, slopes))
        waves = tuple(_shifted(wave, shift) for wave, shift in zip(waves, shifts, strict=True))
    residual = values - design @ solution
    return WaveFit(times, values, waves, tuple(weights), errors, residual, *likeliest_noise(times, residual))


def _design(times: Array, waves: tuple[Wave, ...]) -> Array:
    return np.column_stack([np.ones(len(times)), times - 0.5, *(wave.columns(times) for wave in waves)])


def _steadied(products: Array) -> Array:
    return products + _RIDGE * products.diagonal().max() * np.eye(len(products))


def _rate(columns: Array, weights: Array) -> Array:
    """The derivative of a wave by its phase in cycles."""
    orders = np.arange(1, len(weights) // 2 + 1)
    return columns @ (-2j * np.pi * orders * weights.view(np.complex128)).view(np.float64)


def _newton_step(whitened: Array, solution: Array, slopes: Array) -> tuple[Array, Array]:
    """The change of each frequency and its standard error. The last whitened column is the signal."""
    left = whitened @ np.append(-solution, 1)
    sizes = np.linalg.norm(slopes, axis=0) + 1e-150  # or the ridge would hold a faint wave still
    jacobian = np.column_stack([whitened[:, :-1], slopes / sizes * np.linalg.norm(whitened[:, 0])])
    sizes /= np.linalg.norm(whitened[:, 0])
    inverse, pull = np.linalg.inv(_steadied(jacobian.T @ jacobian)), jacobian.T @ left
    variance = max(left @ left - pull @ inverse @ pull, 0) / max(len(left) - len(pull), 1)
    return (inverse @ pull)[len(solution) :] / sizes, np.sqrt(variance * inverse.diagonal()[len(solution) :]) / sizes


def _shifted(wave: Wave, shift: float) -> Wave:
    most = _MAX_STEP / wave.harmonics
    return replace(wave, frequency=max(wave.frequency + float(np.clip(shift, -most, most)), _MAX_STEP))
