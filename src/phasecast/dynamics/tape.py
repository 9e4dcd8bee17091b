"""A vector field and its derivatives as a list of instructions, which a kernel runs on many states side by side.

Each value has a slot: the variables first, then the parameters, then numbers and results as they arise. A slot holds
one value for each state, or lane, so that every instruction is a loop that vectorises.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array
from phasecast.dynamics.expression import NUMPY_FUNCTIONS, ZERO, Expression, derivative, parameter, variable
from phasecast.numerics import kernel, tanh

_CODES = {name: code for code, name in enumerate(NUMPY_FUNCTIONS)}
_ADD, _MULTIPLY, _DIVIDE, _POWER, _MAX, _MIN, _SIN, _COS, _EXP, _LOG, _TANH, _ATAN, _ABS, _SIGN = _CODES.values()


class Tape(NamedTuple):
    """The variables are the states and then the inputs, of which the first is the length of the step."""

    instructions: NDArray[np.uint64]  # rows of code, result, left operand, right operand
    rate_instructions: int  # how many of them the rates alone need
    numbers: Array  # what each slot holds at first
    rates: NDArray[np.uint64]  # a slot for each state
    jacobian: NDArray[np.uint64]  # rows of equation, state, slot
    forcing: NDArray[np.uint64]  # rows of equation, column, slot
    variables: int
    columns: int


def compile_tape(
    rates: Sequence[Expression], variables: int, parameters: int, columns: Sequence[Iterable[tuple[int, Expression]]]
) -> Tape:
    """Each of `columns` is a change of the rates, by equation, whose effect on the states is to be followed."""
    leaves = [*map(variable, range(variables)), *map(parameter, range(parameters))]
    slots = {leaf: slot for slot, leaf in enumerate(leaves)}
    instructions = []

    def slot_of(expression: Expression) -> int:
        if expression not in slots:
            operands = [slot_of(operand) for operand in expression.operands]
            slots[expression] = len(slots)
            if operands:
                instructions.append((_CODES[expression.operation], slots[expression], operands[0], operands[-1]))
        return slots[expression]

    def table(entries: Iterable[tuple[int, int, Expression]]) -> NDArray[np.uint64]:
        rows = [(row, column, slot_of(entry)) for row, column, entry in entries if entry != ZERO]
        return np.array(rows, np.uint64).reshape(-1, 3)

    outputs, rate_instructions = np.array([slot_of(rate) for rate in rates], np.uint64), len(instructions)
    states = range(len(rates))
    jacobian = table((i, j, derivative(rates[i], variable(j))) for i in states for j in states)
    forcing = table((i, column, entry) for column, entries in enumerate(columns) for i, entry in entries)
    numbers = np.array([each.left if each.operation == "number" else 0.0 for each in slots])
    steps = np.array(instructions, np.uint64).reshape(-1, 4)
    return Tape(steps, rate_instructions, numbers, outputs, jacobian, forcing, variables, len(columns))


@kernel(borrow=True)
def _run(instructions: NDArray[np.uint64], count: int, slots: Array) -> None:
    lanes = np.uint64(slots.shape[1])
    for at in range(count):
        code, out, a, b = int(instructions[at, 0]), instructions[at, 1], instructions[at, 2], instructions[at, 3]
        if code == _MULTIPLY:
            for lane in range(lanes):
                slots[out, lane] = slots[a, lane] * slots[b, lane]
        elif code == _ADD:
            for lane in range(lanes):
                slots[out, lane] = slots[a, lane] + slots[b, lane]
        elif code == _DIVIDE:
            for lane in range(lanes):
                slots[out, lane] = slots[a, lane] / slots[b, lane]
        elif code == _TANH:
            for lane in range(lanes):
                slots[out, lane] = tanh(slots[a, lane])
        else:
            for lane in range(lanes):
                slots[out, lane] = _function(code, slots[a, lane], slots[b, lane])


@kernel(inline=True)
def _function(code: int, x: float, y: float) -> float:
    if code == _POWER:
        return math.pow(x, y)
    if code == _MAX:
        return y if x < y else x
    if code == _MIN:
        return y if x > y else x
    if code == _SIN:
        return math.sin(x)
    if code == _COS:
        return math.cos(x)
    if code == _EXP:
        return math.exp(x)
    if code == _LOG:
        return math.log(x)
    if code == _ATAN:
        return math.atan(x)
    return abs(x) if code == _ABS else 1.0 * (x > 0) - 1.0 * (x < 0)


@kernel(borrow=True)
def tape_slopes(
    tape: Tape, inputs: Array, fraction: float, bundle: Array, slopes: Array, stage: int, slots: Array
) -> None:
    """Row `stage` of `slopes` receives the change over one step of a flat bundle (states, width, lanes).

    `inputs` (inputs, 4, lanes) are cubics in the `fraction` of the step that has passed.
    """
    states, lanes = np.uint64(len(tape.rates)), np.uint64(slots.shape[1])
    row = np.uint64(len(bundle)) // states
    for i in range(states):
        for lane in range(lanes):
            slots[i, lane] = bundle[i * row + lane]
    for i in range(np.uint64(len(inputs))):
        for lane in range(lanes):
            high = inputs[i, 2, lane] + fraction * inputs[i, 3, lane]
            slots[states + i, lane] = inputs[i, 0, lane] + fraction * (inputs[i, 1, lane] + fraction * high)
    _run(tape.instructions, len(tape.instructions) if row > lanes else tape.rate_instructions, slots)
    if row > lanes:
        for k in range(len(bundle)):
            slopes[stage, k] = 0.0
        for entry in range(len(tape.jacobian)):
            own, other, slot = tape.jacobian[entry, 0] * row, tape.jacobian[entry, 1] * row, tape.jacobian[entry, 2]
            for column in range(np.uint64(1), row // lanes):
                for lane in range(lanes):
                    change = slots[slot, lane] * slots[states, lane] * bundle[other + column * lanes + lane]
                    slopes[stage, own + column * lanes + lane] += change
        for entry in range(len(tape.forcing)):
            own = tape.forcing[entry, 0] * row + (np.uint64(1) + states + tape.forcing[entry, 1]) * lanes
            slot = tape.forcing[entry, 2]
            for lane in range(lanes):
                slopes[stage, own + lane] += slots[slot, lane] * slots[states, lane]
    for i in range(states):
        slot = tape.rates[i]
        for lane in range(lanes):
            slopes[stage, i * row + lane] = slots[slot, lane] * slots[states, lane]
