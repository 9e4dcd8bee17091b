"""A feedforward network with one layer of logistic units: the order of its weights, and its trained form."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_choice
from phasecast.base.model_file import require_shapes, storable
from phasecast.numerics import kernel, logistic, tanh

OUTPUTS = ("linear", "logistic", "tanh")
LINEAR, LOGISTIC, TANH = range(len(OUTPUTS))


@dataclass(frozen=True)
class Architecture:
    """The shape of a network with one hidden layer, and the order of its weights in one vector.

    Each hidden unit in turn has a weight for each input, and a bias. Then the output unit has a weight for each input
    if there are `shortcuts`, a bias, and a weight for each hidden unit.

    Parameters
    ----------
    inputs, hidden : int
        The numbers of inputs and of logistic hidden units.
    output : {"linear", "logistic", "tanh"}
        The output unit's activation.
    shortcuts : bool
        Whether the inputs also feed the output unit, as in the default recipe of `CoevolvedRegressor`.

    Attributes
    ----------
    hidden_size, size : int
        The number of weights of the hidden layer, and of the whole network.

    Examples
    --------
    >>> net = pc.evolution.Architecture(inputs=3, hidden=5)
    >>> net.hidden_size, net.size
    (20, 26)
    """

    inputs: int
    hidden: int
    output: str = "linear"
    shortcuts: bool = False

    @property
    def hidden_size(self) -> int:
        return self.hidden * (self.inputs + 1)

    @property
    def size(self) -> int:
        return self.hidden_size + self.inputs * self.shortcuts + 1 + self.hidden


@storable("feedforward network", "centre spread linear inner outer bounds output")
@dataclass(frozen=True, eq=False)
class Network:
    """With x = [(inputs − centre) / spread, 1], it gives linear · x + clip(output(outer · [x, logistic(inner x)]))."""

    centre: Array
    spread: Array
    linear: Array
    inner: Array
    outer: Array
    bounds: Array
    output: str

    def __post_init__(self) -> None:
        inputs, hidden = len(self.centre), len(self.inner)
        check_choice("output", self.output, OUTPUTS)
        require_shapes(
            "the network",
            centre=(self.centre, (inputs,)),
            spread=(self.spread, (inputs,)),
            linear=(self.linear, (inputs + 1,)),
            inner=(self.inner, (hidden, inputs + 1)),
            outer=(self.outer, (inputs + 1 + hidden,)),
            bounds=(self.bounds, (2,)),
        )

    @classmethod
    def plain(cls, architecture: Architecture, weights: Array) -> Network:
        """The network alone: no scaling, no linear part and no bounds."""
        inputs, unbounded = architecture.inputs, np.finfo(np.float64).max * np.array([-1, 1])
        inner = weights[: architecture.hidden_size].reshape(architecture.hidden, -1).copy()
        outer = np.r_[np.zeros(0 if architecture.shortcuts else inputs), weights[architecture.hidden_size :]]
        centre, spread, linear = np.zeros(inputs), np.ones(inputs), np.zeros(inputs + 1)
        return cls(centre, spread, linear, inner, outer, unbounded, architecture.output)

    def predict(self, inputs: Array) -> Array:
        """One value for each row of `inputs`."""
        scaled = np.ones((len(inputs), len(self.linear)))
        scaled[:, :-1] = (inputs - self.centre) / self.spread
        values = np.empty(len(inputs))
        _respond_to_rows(scaled, self.linear, self.inner, self.outer, self.bounds, OUTPUTS.index(self.output), values)
        return values


@kernel(inline=True)
def activate(output: int, total: float) -> float:
    return total if output == LINEAR else logistic(total) if output == LOGISTIC else tanh(total)


@kernel(inline=True, borrow=True)
def respond(x: Array, linear: Array, inner: Array, outer: Array, bounds: Array, output: int) -> float:
    """The formula of `Network`, for one x."""
    base = total = 0.0
    for i in range(len(x)):
        base += linear[i] * x[i]
        total += outer[i] * x[i]
    for unit in range(len(inner)):
        drive = 0.0
        for i in range(len(x)):
            drive += inner[unit, i] * x[i]
        total += outer[len(x) + unit] * logistic(drive)
    value = activate(output, total)
    return base + (bounds[0] if value < bounds[0] else bounds[1] if value > bounds[1] else value)


@kernel(borrow=True)
def _respond_to_rows(
    rows: Array, linear: Array, inner: Array, outer: Array, bounds: Array, output: int, values: Array
) -> None:
    for row in range(len(rows)):
        values[row] = respond(rows[row], linear, inner, outer, bounds, output)
