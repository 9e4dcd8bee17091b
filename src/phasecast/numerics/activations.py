"""tanh and the logistic function, written so that a kernel's loop over them vectorises.

The C library's versions are calls that the compiler cannot widen. These are branch-free and within a few units in
the last place. Call them from a kernel, on a scalar, with the long axis innermost.
"""

import math
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from phasecast.numerics.jit import kernel
from phasecast.numerics.lanes import where_less

_LOG2_E = 1 / math.log(2)
# ln 2 in two parts, of which the first multiplies an exponent exactly.
_LN2_HIGH = 0.6931471803691238
_LN2_LOW = 1.9082149292705877e-10
# Adding this rounds to a whole number, and leaves that number plus the exponent bias in the lowest bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
# The even and the odd terms of the (6, 6) Padé approximant of exp(2r), which is off by 2e-19 at |r| = ln(2) / 4.
_EVEN, _ODD = (10395.0, 4725.0, 210.0), (10395.0, 1260.0, 21.0)
_SATURATED = 20.0  # from here on tanh rounds to 1
_TAYLOR = tuple(1 / math.factorial(order) for order in range(2, 14))


@intrinsic
def _low_bits_as_exponent(typing_context: Any, rounded: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, whole = arguments[0].type, ir.IntType(64)
        bits = builder.bitcast(arguments[0], ir.VectorType(whole, len(kind)) if hasattr(kind, "count") else whole)
        return builder.bitcast(builder.shl(bits, bits.type(52)), kind)

    return rounded(rounded), generate


@kernel(inline=True)
def _split_exp(x: float) -> tuple[float, float]:
    """(p, q) with exp(x) = p (1 + q), where p is a power of two and |q| < 0.42. Needs |x| < 708."""
    rounded = x * _LOG2_E + _ROUNDER
    exponent = rounded - _ROUNDER
    r = (x - exponent * _LN2_HIGH) - exponent * _LN2_LOW
    c = _TAYLOR
    r2 = r * r
    r4 = r2 * r2
    # Estrin's scheme: three short chains run side by side where Horner's one long chain would wait.
    low = (c[0] + c[1] * r) + r2 * (c[2] + c[3] * r)
    middle = (c[4] + c[5] * r) + r2 * (c[6] + c[7] * r)
    high = (c[8] + c[9] * r) + r2 * (c[10] + c[11] * r)
    return _low_bits_as_exponent(rounded), r + r2 * (low + r4 * (middle + r4 * high))


@kernel(inline=True)
def tanh(x: float) -> float:
    """The hyperbolic tangent for kernels, as (exp(2x) − 1) / (exp(2x) + 1) with a single division.

    Parameters
    ----------
    x : float
        One number. A kernel's loop over this function vectorises, unlike one over `math.tanh`.

    Returns
    -------
    float

    Examples
    --------
    >>> print(f"{pc.numerics.tanh(0.5):.12f} {np.tanh(0.5):.12f}")
    0.462117157260 0.462117157260
    """
    size = where_less(_SATURATED, abs(x), _SATURATED, abs(x))
    rounded = size * (2 * _LOG2_E) + _ROUNDER
    power, r = _low_bits_as_exponent(rounded), size - (rounded - _ROUNDER) * (0.5 / _LOG2_E)
    r2 = r * r
    even = _EVEN[0] + r2 * (_EVEN[1] + r2 * (_EVEN[2] + r2))
    odd = r * (_ODD[0] + r2 * (_ODD[1] + r2 * _ODD[2]))
    # exp(2 size) = power (even + odd) / (even − odd). Near zero `less` is 0, so nothing cancels.
    less, more = power - 1.0, power + 1.0
    return math.copysign((less * even + more * odd) / (more * even + less * odd), x)


@kernel(inline=True)
def logistic(x: float) -> float:
    """The logistic function for kernels, 1 / (1 + exp(−x)).

    Parameters
    ----------
    x : float
        One number. A kernel's loop over this function vectorises, unlike one over `math.exp`.

    Returns
    -------
    float

    Examples
    --------
    >>> round(pc.numerics.logistic(np.log(3)), 12)
    0.75
    """
    power, rest = _split_exp(math.copysign(700.0, -x) if abs(x) > 700.0 else -x)
    return 1.0 / (power * rest + (power + 1.0))


@kernel(inline=True)
def decay(x: float) -> float:
    """exp(−x) for x ≥ 0."""
    power, rest = _split_exp(-700.0 if x > 700.0 else -x)
    return power * rest + power
