"""The equations of those of the chosen `dysts` systems that are neither forced nor delayed, as SymPy reads them."""

import numpy as np
import sympy

from . import chaos


def clipped(x):
    return f"(Abs({x} + 1) - Abs({x} - 1))/2"


F1, F2, F3 = map(clipped, ("x1", "x2", "x3"))
PUMPING = "6*x1**2/(x1**2 + 0.01)"
RELEASE = "30*x1**2*x2**2*x3**4/((x1**2 + 0.36)*(x2**2 + 0.09)*(x3**4 + 0.0001))"
GRAZING, PREDATION = "5*x1*x2/(3*x1 + 1)", "0.1*x2*x3/(2*x2 + 1)"
TEXT = {
    "Chua": ["15.6*x2 - 4.457076*x1 + 3.3428226*(Abs(x1 + 1) - Abs(x1 - 1))", "x1 - x2 + x3", "-28*x2"],
    "Dadras": ["x2 - 3*x1 + 2.7*x2*x3", "1.7*x2 + x3 - x1*x3", "2*x1*x2 - 9*x3"],
    "Finance": ["4.999*x1 + x3 + x1*x2", "-0.2*x2 - x1**2", "-x1 - 1.1*x3"],
    "GenesioTesi": ["x2", "x3", "x1**2 - x1 - 1.1*x2 - 0.44*x3"],
    "Halvorsen": ["-1.4*x1 - 4*(x2 + x3) - x2**2", "-1.4*x2 - 4*(x3 + x1) - x3**2", "-1.4*x3 - 4*(x1 + x2) - x1**2"],
    "HyperCai": ["27.5*(x2 - x1)", "3*x1 + 19.3*x2 + x4 - x1*x3", "x2**2 - 2.9*x3", "-3.3*x1"],
    "ItikBanksTumor": [
        "x1*(1 - x1 - x2 - 2.5*x3)",
        "x2*(0.6 - 1.5*x1 - 0.6*x2)",
        "x3*(4.5*x1/(x1 + 1) - 0.2*x1 - 0.5)",
    ],
    "Lorenz": ["10*(x2 - x1)", "28*x1 - x2 - x1*x3", "x1*x2 - 2.667*x3"],
    "NewtonLiepnik": ["x2 - 0.4*x1 + 10*x2*x3", "5*x1*x3 - x1 - 0.4*x2", "0.175*x3 - 5*x1*x2"],
    "Rossler": ["-x2 - x3", "x1 + 0.2*x2", "0.2 + x3*(x1 - 5.7)"],
    "Rucklidge": ["6.7*x2 - 2*x1 - x2*x3", "x1", "x2**2 - x3"],
    "SprottQ": ["-x3", "x1 - x2", "3.1*x1 + x2**2 + 0.5*x3"],
    "CaTwoPlus": [
        f"3.3 - {PUMPING} + {RELEASE} + x2 - 10*x1",
        f"{PUMPING} - {RELEASE} - x2",
        "1.95 - 13*x3 - 50*x1**4*x3/((x1**4 + 1)*(x3 + 0.3194))",
    ],
    "CellularNeuralNetwork": [
        f"1.24*{F1} - 3.21*{F2} - 3.21*{F3} - x1",
        f"1.1*{F2} - 3.21*{F1} - 4.4*{F3} - x2",
        f"4.4*{F2} - 3.21*{F1} + {F3} - x3",
    ],
    "Colpitts": ["x2 - 15*(Abs(9 - x3) + 9 - x3)", "20 - x1 - 0.8*x2 - x3", "x2 - 0.08*x3"],
    "HastingsPowell": [f"x1*(1 - x1) - {GRAZING}", f"{GRAZING} - {PREDATION} - 0.4*x2", f"{PREDATION} - 0.01*x3"],
    "Thomas": ["10*sin(x2) - 1.85*x1", "10*sin(x3) - 1.85*x2", "10*sin(x1) - 1.85*x3"],
    "YuWang": ["10*(x2 - x1)", "40*x1 - 2*x1*x3", "exp(x1*x2) - 2.5*x3"],
}


def checked(name: str, trajectory: np.ndarray) -> list[sympy.Expr]:
    """The equations, after a comparison with the catalogue's own function along the trajectory."""
    equations, flow, states = list(map(sympy.sympify, TEXT[name])), chaos.system(name), trajectory[::20]
    written = sympy.lambdify(sympy.symbols(f"x1:{len(equations) + 1}"), equations)(*states.T)
    np.testing.assert_allclose(np.transpose(written), [flow.rhs(x, 0.0) for x in states], 1e-9, 1e-9, err_msg=name)
    return equations
