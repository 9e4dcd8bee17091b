"""The figures that Nand and Chandra report, in "Competitive Island Cooperative Neuro-Evolution of Feedforward Networks
for Time Series Prediction"."""

HIDDEN = (3, 5, 7)

# Tables 1 to 4, by series, method and hidden units: the training RMSE and the half-width of its 95% interval, the same
# for the test, and the best run.
TABLES = {
    ("mackey", "neuron", 3): (0.0107, 0.00131, 0.0107, 0.00131, 0.0050),
    ("mackey", "neuron", 5): (0.0089, 0.00097, 0.0088, 0.00097, 0.0038),
    ("mackey", "neuron", 7): (0.0078, 0.00079, 0.0078, 0.00079, 0.0040),
    ("mackey", "synapse", 3): (0.0237, 0.0023, 0.0237, 0.0023, 0.0125),
    ("mackey", "synapse", 5): (0.0195, 0.0012, 0.0195, 0.0012, 0.0124),
    ("mackey", "synapse", 7): (0.0177, 0.0009, 0.0178, 0.0009, 0.0121),
    ("mackey", "two islands", 3): (0.00950, 0.0013, 0.00947, 0.0013, 0.0043),
    ("mackey", "two islands", 5): (0.00690, 0.0005, 0.0068, 0.0005, 0.0035),
    ("mackey", "two islands", 7): (0.0063, 0.0005, 0.0063, 0.0005, 0.0026),
    ("lorenz", "neuron", 3): (0.0170, 0.0031, 0.0176, 0.0031, 0.0043),
    ("lorenz", "neuron", 5): (0.0249, 0.0062, 0.0271, 0.0067, 0.0021),
    ("lorenz", "neuron", 7): (0.0379, 0.0093, 0.0416, 0.0092, 0.0024),
    ("lorenz", "synapse", 3): (0.0680, 0.0325, 0.0452, 0.0229, 0.0153),
    ("lorenz", "synapse", 5): (0.0526, 0.0084, 0.0546, 0.0084, 0.0082),
    ("lorenz", "synapse", 7): (0.0574, 0.0075, 0.0605, 0.0074, 0.0079),
    ("lorenz", "two islands", 3): (0.0191, 0.00328, 0.0198, 0.00359, 0.0022),
    ("lorenz", "two islands", 5): (0.0212, 0.00569, 0.0225, 0.00611, 0.0012),
    ("lorenz", "two islands", 7): (0.0254, 0.00701, 0.0281, 0.00748, 0.0023),
    ("sunspot", "neuron", 3): (0.0207, 0.0035, 0.0538, 0.0091, 0.015),
    ("sunspot", "neuron", 5): (0.0289, 0.0039, 0.0645, 0.0093, 0.017),
    ("sunspot", "neuron", 7): (0.0353, 0.0048, 0.0676, 0.0086, 0.021),
    ("sunspot", "synapse", 3): (0.0539, 0.0261, 0.04998, 0.0238, 0.210),
    ("sunspot", "synapse", 5): (0.0560, 0.0208, 0.05210, 0.0177, 0.302),
    ("sunspot", "synapse", 7): (0.0568, 0.0178, 0.05250, 0.0132, 0.344),
    ("sunspot", "two islands", 3): (0.0193, 0.00351, 0.0480, 0.00722, 0.017),
    ("sunspot", "two islands", 5): (0.0216, 0.00321, 0.0549, 0.00993, 0.014),
    ("sunspot", "two islands", 7): (0.0316, 0.00488, 0.0719, 0.00924, 0.018),
    ("aci", "neuron", 3): (0.0214, 0.00039, 0.0215, 0.00039, 0.020),
    ("aci", "neuron", 5): (0.0203, 0.00047, 0.0212, 0.00041, 0.019),
    ("aci", "neuron", 7): (0.0201, 0.00038, 0.0208, 0.00033, 0.019),
    ("aci", "synapse", 3): (0.0466, 0.0039, 0.0411, 0.0036, 0.080),
    ("aci", "synapse", 5): (0.0413, 0.0038, 0.0390, 0.0038, 0.042),
    ("aci", "synapse", 7): (0.0449, 0.0028, 0.0424, 0.0027, 0.134),
    ("aci", "two islands", 3): (0.0301, 0.0115, 0.0332, 0.0197, 0.0150),
    ("aci", "two islands", 5): (0.0240, 0.0036, 0.0227, 0.00566, 0.0148),
    ("aci", "two islands", 7): (0.0202, 0.00020, 0.0178, 0.00088, 0.0150),
}

_BESTS = "The paper's best synapse-level runs exceed its means, so one or the other is misprinted."
MISPRINTS = {
    "mackey": "The paper prints 0.0947 for the test error of two islands with 3 units; 0.00947 is meant.",
    "sunspot": _BESTS,
    "aci": _BESTS,
}

# Table 5: each method's RMSE and NMSE, where the paper gives them. The paper's own best run comes last.
LITERATURE: dict[str, dict[str, tuple[float | None, float | None]]] = {
    "mackey": {
        "ARMA-NN (2008)": (2.5e-3, None),
        "RBF-OLS (2006)": (1.02e-3, None),
        "LLNF (2006)": (9.61e-4, None),
        "neural fuzzy network, PSO (2009)": (2.10e-2, None),
        "neural fuzzy network, CPSO (2009)": (1.76e-2, None),
        "SL-CCRNN (2012)": (6.33e-3, 2.79e-4),
        "NL-CCRNN (2012)": (8.28e-3, 4.77e-4),
        "CICC-RNN (2014)": (3.99e-3, 1.11e-4),
        "the paper's best run": (2.61e-3, 1.29e-5),
    },
    "lorenz": {
        "RBF-OLS (2006)": (None, 1.41e-9),
        "LLNF (2006)": (None, 9.80e-10),
        "ARMA-NN (2008)": (8.76e-2, None),
        "backpropagation and genetic algorithm (2011)": (2.96e-2, None),
        "SL-CCRNN (2012)": (6.36e-3, 7.72e-4),
        "NL-CCRNN (2012)": (8.20e-3, 1.28e-3),
        "CICC-RNN (2014)": (3.55e-3, 2.41e-4),
        "the paper's best run": (1.16e-3, 2.80e-5),
    },
    "sunspot": {
        "RBF-OLS (2006)": (None, 4.60e-2),
        "LLNF (2006)": (None, 3.20e-2),
        "SL-CCRNN (2012)": (1.66e-2, 1.47e-3),
        "NL-CCRNN (2012)": (2.60e-2, 3.62e-3),
        "CICC-RNN (2014)": (1.57e-2, 1.31e-3),
        "the paper's best run": (1.44e-2, 5.84e-4),
    },
    "aci": {
        "CICC-RNN (2014)": (1.92e-2, None),
        "FNN-SL (2014)": (1.92e-2, None),
        "FNN-NL (2014)": (1.91e-2, None),
        "MO-CCFNN, T = 2 (2014)": (1.94e-2, None),
        "MO-CCFNN, T = 3 (2014)": (1.47e-2, None),
        "the paper's best run": (1.48e-2, 1.19e-3),
    },
}
