"""What everything.py times, and on what. Imports wait inside the functions, so that a cold call pays for its own."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

import phasecast as pc

LONGEST, HORIZON, CUE = 1_000_000, 100, 300
NOISE, DELAY, STEP = 0.002, 8, 0.04
PERIOD = 35  # of the flow, in samples
PEER_SAMPLES = 10_000  # the slow peers take minutes beyond this


def write_states(samples):
    """Lorenz's 1984 model of the westerlies, a chaotic flow on which no default was tuned, at a step of 0.04."""
    import numba

    @numba.njit
    def integrate(states):
        x, y, z, step = 1.0, 0.0, 0.5, 0.0004
        for row in range(len(states)):
            for _ in range(100):
                dx, dy, dz = 2 - x / 4 - y * y - z * z, x * y - 4 * x * z - y + 1, 4 * x * y + x * z - z
                x, y, z = x + step * dx, y + step * dy, z + step * dz
            states[row, 0], states[row, 1], states[row, 2] = x, y, z

    states = np.empty((samples + 1000, 3))
    integrate(states)
    np.save("states.npy", (states[1000:] - states.mean(axis=0)) / states.std(axis=0))


@dataclass
class Input:
    """Each channel is a saturating sensor that reads its own mixture of the states, with a little noise."""

    samples: int
    channels: int

    @cached_property
    def values(self):
        random = np.random.default_rng(0)
        mixed = np.load("states.npy", mmap_mode="r")[: self.samples] @ random.normal(0, 0.6, (self.channels, 3)).T
        return 3 * np.tanh(mixed / 3) + NOISE * random.standard_normal(mixed.shape)

    @cached_property
    def frame(self):
        import pandas as pd

        index = pd.date_range("2020-01-01", periods=self.samples, freq="s", name="time")
        return pd.DataFrame(self.values, index).add_prefix("sensor")

    @cached_property
    def csv(self):
        path = Path(f"{self.samples}x{self.channels}.csv")
        if not path.exists():
            self.frame.round(6).to_csv(path)
        return str(path)

    @property
    def file(self):
        """A command's arguments for all channels of the file."""
        return [self.csv, *(f"--column=sensor{channel}" for channel in range(self.channels))]

    @cached_property
    def noisy_states(self):
        states = np.load("states.npy", mmap_mode="r")[: self.samples]
        return states + 0.02 * np.random.default_rng(0).standard_normal(states.shape)

    @cached_property
    def network(self):
        """A chain of noisy nodes, each driven by the one before. It has one more than there are channels."""
        from scipy.signal import lfilter

        nodes = np.random.default_rng(0).standard_normal((self.channels + 1, self.samples))
        for cause, effect in pairwise(nodes):
            effect[:] = lfilter([1.0], [1.0, -0.5], effect + np.roll(np.tanh(cause), 2))
        return nodes.T

    def long_table(self, length):
        """The samples as series of `length`, one after the other."""
        import pandas as pd

        ids, times = np.divmod(np.arange(self.samples), length)
        return pd.DataFrame(self.values).add_prefix("sensor").assign(id=ids, time=times)

    def slow(self, peers):
        return peers if self.samples <= PEER_SAMPLES else {}


@dataclass(frozen=True)
class Case:
    run: Callable
    most_samples: float = np.inf
    most_channels: float = np.inf

    def takes(self, samples, channels):
        return samples <= self.most_samples and channels <= self.most_channels


CASES = {}


def case(name, **limits):
    return lambda run: CASES.setdefault(name, Case(run, **limits)).run


def forecaster(name, timed, data):
    y = data.values
    model = timed(f"{name}.fit", lambda: getattr(pc, name)().fit(y))
    timed(f"{name}.predict", lambda: model.predict(HORIZON))
    if name == "AutoForecaster":  # the rest of the contract is shared by all forecasters
        timed(f"{name}.predict(history)", lambda: model.predict(HORIZON, history=y))
        timed(f"{name}.predict_interval", lambda: model.predict_interval(HORIZON))
        timed(f"{name}.sample", lambda: model.sample(HORIZON))
        timed(f"{name}.predict_quantiles", lambda: model.predict_quantiles(HORIZON, [0.1, 0.5, 0.9]))
        timed(f"{name}.predict_crossing", lambda: model.predict_crossing(HORIZON, above=1))
        timed(f"{name}.summary", model.summary)
        timed(f"{name}.plot", lambda: model.plot(HORIZON).savefig(io.BytesIO()))
        timed(f"{name}.save", lambda: model.save("model.pcm"))
        timed("load", lambda: pc.load("model.pcm"))
        timed(f"{name}.update", lambda: model.update(y))


for exported in pc.__all__:
    if exported.removesuffix("Forecaster") not in ("", exported):
        case(exported)(partial(forecaster, exported))


@case("reservoir", most_samples=PEER_SAMPLES)
def reservoir(timed, data):
    """The peers' job: 500 units and fixed settings."""
    y = data.values

    def peer(function, *arguments):
        import speed

        return partial(getattr(speed, function), *arguments)

    def python_loop():
        return peer("generate_reservoirpy", peer("fit_reservoirpy", y, 500, "cholesky")(), y[-1])

    def native_loop():
        return partial(peer("fit_rclib", y, 500)().predict_generative, y[-100:], 10_000)

    peers = {
        "reservoirpy": partial(peer, "fit_reservoirpy", y, 500, "cholesky"),
        "rclib": partial(peer, "fit_rclib", y, 500),
    }
    fit = lambda: pc.ReservoirForecaster(500, ridge=1e-2, solver="cholesky").fit(y)  # noqa: E731
    model = timed("ReservoirForecaster.fit, fixed ridge", fit, peers)
    peers = {"reservoirpy": python_loop, "rclib": native_loop} if data.samples == PEER_SAMPLES else {}
    forecast = timed("ReservoirForecaster.predict(10_000)", lambda: model.predict(10_000), peers)
    if peers and not np.ptp(forecast[-100:], axis=0).all():
        raise RuntimeError("The closed loop stopped early, so its lead means nothing.")


@case("driven", most_channels=3)
def driven(timed, data):
    """A saturating, resonant filter of the channels, simulated from them."""
    from scipy.signal import lfilter

    inputs = data.values
    y = np.tanh(lfilter([0.0, 0.05], [1.0, -1.7, 0.8], inputs.sum(axis=1)))
    y += NOISE * np.random.default_rng(1).standard_normal(len(y))
    model = timed("AutoForecaster.fit, with exog", lambda: pc.AutoForecaster().fit(y, inputs))
    timed("AutoForecaster.predict, with exog", lambda: model.predict(HORIZON, exog=inputs[:HORIZON]))


@case("field", most_samples=PEER_SAMPLES, most_channels=1)
def field(timed, data):
    """A ring of 100 coupled circle maps, in place of the sensors."""
    sites = np.empty((data.samples, 100))
    sites[0] = np.random.default_rng(0).random(100)
    for now in range(1, data.samples):
        mapped = 0.97 * np.sin(np.pi * sites[now - 1])
        sites[now] = 0.8 * mapped + 0.1 * (np.roll(mapped, 1) + np.roll(mapped, -1))
    model = timed("AutoForecaster.fit, a field of 100 sites", lambda: pc.AutoForecaster().fit(sites))
    timed("AutoForecaster.predict, a field of 100 sites", lambda: model.predict(HORIZON))


@case("discovery", most_channels=1)
def discovery(timed, data):
    """The flow's own three variables with 2% noise. The sensors' law is too dense to write down."""
    y = data.noisy_states

    def weak_sindy():
        import pysindy

        times = STEP * np.arange(len(y))
        terms = pysindy.WeakPDELibrary(pysindy.PolynomialLibrary(3), spatiotemporal_grid=times, K=600, H_xt=12 * STEP)
        return partial(pysindy.SINDy(pysindy.STLSQ(0.1), terms).fit, y, times)

    system = timed("discover, 3 variables", lambda: pc.discover(y, STEP), data.slow({"one fit of SINDy": weak_sindy}))
    timed("discover, the first alone, which finds no law", lambda: pc.discover(y[:, 0], STEP))
    steps = {
        "DynamicalModel.smooth": (lambda: system.smooth(y),),
        "DynamicalModel.simulate": (lambda: system.simulate(data.samples),),
        "DynamicalModel.predict_interval": (lambda: system.predict_interval(HORIZON, history=y),),
        "DynamicalModel.lyapunov_spectrum": (system.lyapunov_spectrum,),
        "DynamicalModel.fixed_points": (system.fixed_points,),
        "DynamicalModel.return_map": (system.return_map,),
        "DynamicalModel.bifurcation_diagram": (lambda: bifurcations(system),),
        "DynamicalModel.to_sympy": (system.to_sympy,),
        "report.discovery_page": (lambda: pc.report.discovery_page(system, y),),
    }
    each(timed, steps)


def bifurcations(system):
    name, value = system.parameters.index[0], system.parameters.iloc[0, 0]
    return system.bifurcation_diagram(name, value * np.linspace(0.5, 1.5, 100))


@case("drivers")
def drivers(timed, data):
    y = data.network

    def pcmci():
        from tigramite.data_processing import DataFrame
        from tigramite.independence_tests.parcorr import ParCorr
        from tigramite.pcmci import PCMCI

        return lambda: PCMCI(DataFrame(y), ParCorr()).run_pcmci(tau_min=1, tau_max=5, pc_alpha=0.2)

    result = timed("find_drivers", lambda: pc.find_drivers(y), data.slow({"PCMCI": pcmci}))
    timed("report.drivers_page", lambda: pc.report.drivers_page(result, y))


@case("backtest")
def backtest(timed, data):
    y = data.values
    result = timed("backtest, linear", lambda: pc.backtest(pc.LinearForecaster(), y, HORIZON))
    if data.samples <= PEER_SAMPLES:  # the page runs `analyze`, which is timed on its own
        timed("report.backtest_page", lambda: pc.report.backtest_page(result, y))


@case("many")
def many(timed, data):
    """Series of 500 samples, or twenty longer ones."""
    table = data.long_table(max(500, data.samples // 20))
    options = {"columns": list(data.frame), "time": "time", "horizon": 12, "n_jobs": 1}
    timed("forecast_many, linear", lambda: pc.forecast_many(table, model=pc.LinearForecaster(), **options))


@case("reading")
def reading(timed, data):
    import pandas as pd

    path, columns, exactly = data.csv, list(data.frame), partial(pd.read_csv, float_precision="round_trip")
    peers = {"pandas, told the format": lambda: partial(exactly, path, parse_dates=["time"], date_format="ISO8601")}
    timed("read_series", lambda: pc.read_series(path, columns), peers)
    data.long_table(500).round(6).to_csv("long.csv", index=False)
    peers = {"pandas, split by id": lambda: lambda: dict(iter(exactly("long.csv").groupby("id")))}
    timed("read_long_table", lambda: pc.read_long_table("long.csv", "id", columns, "time"), peers)


@case("phase-space")
def phase_space(timed, data):
    x = data.values.squeeze()

    def c_c():
        from nolitisea.embedding.c_c import cc_method

        return partial(cc_method, x, 30, n_jobs=1)

    peers = {"nolitisea": c_c} if data.samples <= 3000 else {}
    steps = {
        "embed": (lambda: pc.embed(x, 4, DELAY),),
        "estimate_delay": (lambda: pc.estimate_delay(x),),
        "estimate_delay, 30 lags": (lambda: pc.estimate_delay(x, max_lag=30, full_curve=True), peers),
        "estimate_delay, mutual information": (lambda: pc.estimate_delay(x, "mutual-information"),),
        "estimate_dimension": (lambda: pc.estimate_dimension(x, DELAY),),
        "phase_space_network": (lambda: pc.phase_space_network(x, 200),),
    }
    each(timed, steps)


@case("analysis")
def analysis(timed, data):
    x, given = data.values.squeeze(), {"delay": DELAY, "dimension": 4}

    def exponent():
        from nolitisea.lyapunov.lyap_r import lyap_r

        return partial(lyap_r, x, 4, DELAY, min(300, len(x) // 5), theiler=35)

    def dimension():
        from nolitisea.dimension.d2 import d2

        return partial(d2, x, 4, DELAY, 35, eps=np.geomspace(0.02, 0.5, 12) * x.std())

    def peer(prepare):
        return data.slow({"nolitisea": prepare}) if x.ndim == 1 else {}

    steps = {
        "estimate_lyapunov": (lambda: pc.estimate_lyapunov(x, **given), peer(exponent)),
        "estimate_correlation_dimension": (lambda: pc.estimate_correlation_dimension(x, **given), peer(dimension)),
    }
    each(timed, steps)
    result = timed("analyze", lambda: pc.analyze(x))
    timed("report.analysis_page", lambda: pc.report.analysis_page(result, x))


def each(timed, steps):
    """Steps that do not depend on one another, so that a refusal ends only its own."""
    for step, arguments in steps.items():
        with suppress(pc.InputError):
            timed(step, *arguments)


@case("systems", most_channels=1)
def systems(timed, data):
    for name in ("lorenz", "lorenz16", "rossler", "mackey_glass", "henon", "logistic", "brownian", "white_noise"):
        timed(f"systems.{name}", lambda name=name: getattr(pc.systems, name)(data.samples))
    timed("systems.mixed_sines", lambda: pc.systems.mixed_sines(data.samples))


@case("CoevolvedRegressor")
def regressor(timed, data):
    """The first channel's next value from the last three of every channel, or the last one of many."""
    y, lags = data.values, 3 if data.channels <= 3 else 1
    X, target = np.hstack([y[lag : lag - lags] for lag in range(lags)]), y[lags:, 0]

    def perceptron():
        from coevolution import perceptron

        return partial(perceptron().fit, X, target)

    fit = lambda: pc.CoevolvedRegressor().fit(X, target)  # noqa: E731
    model = timed("CoevolvedRegressor.fit", fit, data.slow({"scikit-learn's MLP": perceptron}))
    timed("CoevolvedRegressor.predict", lambda: model.predict(X))
    timed("CoevolvedRegressor.plot_history", lambda: model.plot_history().savefig(io.BytesIO()))
    if data.samples <= PEER_SAMPLES:  # the recipe scores every row 100,000 times
        timed("CoevolvedRegressor.as_published", lambda: model.as_published(output="linear").fit(X, target))


@case("minimise", most_samples=PEER_SAMPLES)
def minimise(timed, data):
    """An evaluation for each sample, of a function with five variables for each channel."""
    bounds = np.full(5 * data.channels, -10.0), np.full(5 * data.channels, -5.0)
    timed("evolution.minimise", lambda: pc.evolution.minimise(lambda v: v @ v, *bounds, evaluations=data.samples))


@case("Conceptor", most_channels=1)
def conceptor(timed, data):
    states = np.tanh(data.values * np.linspace(0.1, 2, 50) + np.linspace(-1, 1, 50))
    c = timed("Conceptor.from_states, 50 units", lambda: pc.Conceptor.from_states(states, aperture=10))
    timed("Conceptor: ~, &, with_aperture", lambda: (c & ~c.with_aperture(2)).quota)


@case("ConceptorMemory")
def memory(timed, data):
    y = data.values
    model = timed("ConceptorMemory.add", lambda: pc.ConceptorMemory().add("flow", y))
    steps = {
        "ConceptorMemory.generate": (lambda: model.generate("flow", data.samples),),
        "ConceptorMemory.recall": (lambda: model.recall(y, HORIZON),),
        "ConceptorMemory.recognize": (lambda: model.recognize(y),),
        "ConceptorMemory.regimes": (lambda: model.regimes(y, CUE),),
    }
    each(timed, steps)
    model = timed("ConceptorMemory.as_published.fit", lambda: model.as_published().fit({"flow": y}))
    timed("ConceptorMemory.as_published.recall", lambda: model.recall(y, HORIZON))


@case("ConceptorClassifier")
def classifier(timed, data):
    """Series of 100 samples, of which every other one is reversed."""
    series = [piece[:: (-1) ** number] for number, piece in enumerate(np.array_split(data.values, data.samples // 100))]
    labels = np.arange(len(series)) % 2
    model = timed("ConceptorClassifier.fit", lambda: pc.ConceptorClassifier().fit(series, labels))
    timed("ConceptorClassifier.predict", lambda: model.predict(series))
    timed("ConceptorClassifier.novelty", lambda: model.novelty(series[:1]))
    timed("ConceptorClassifier.partial_fit", lambda: model.partial_fit(series[:1], labels[:1]))


@case("monitoring")
def monitoring(timed, data):
    normal, later = np.array_split(data.values, 2)
    model = timed("AnomalyDetector.fit", lambda: pc.AnomalyDetector().fit(normal))
    timed("AnomalyDetector.scores", lambda: model.scores(later))
    timed("AnomalyDetector.scores, a piece of a stream", lambda: model.scores(later[-100:], history=later[:-100]))

    def matrix_profile():
        import stumpy

        stumpy.stump(later[:200, 0], PERIOD)  # compile
        return partial(stumpy.stump, data.values[:, 0], PERIOD)

    peers = data.slow({"stumpy, told the period": matrix_profile}) if data.channels == 1 else {}
    timed("AnomalyDetector.scores, with no normal record", lambda: pc.AnomalyDetector().scores(data.values), peers)
    findings = timed("AnomalyDetector.findings", lambda: model.findings(later))
    timed("report.anomaly_page", lambda: pc.report.anomaly_page(findings, later))
    segments = timed("segment", lambda: pc.segment(data.values))
    timed("report.segmentation_page", lambda: pc.report.segmentation_page(segments, data.values))


def command(timed, step, *arguments):
    """Run a command in this process."""

    def run():
        from phasecast.cli import BAD_INPUT, main

        with redirect_stderr(io.StringIO()) as messages:
            status = main([*step.split(), *map(str, arguments)])
        if status:
            raise (pc.InputError if status == BAD_INPUT else RuntimeError)(messages.getvalue().strip())

    timed(f"phasecast {step}", run, once=True)


@case("forecast-command")
def forecast_command(timed, data):
    """With the linear model, so that reading and writing show. The default adds `AutoForecaster.fit`."""
    options = *data.file, "--horizon", HORIZON, "--jobs", 1
    command(timed, "forecast --model linear", *options, "--save", "linear.pcm")
    command(timed, "forecast --load", "linear.pcm", *options)
    command(timed, "forecast --paths 100 --load", "linear.pcm", *options)
    command(timed, "backtest --model linear", *options)


@case("default-commands", most_samples=PEER_SAMPLES, most_channels=1)
def default_commands(timed, data):
    options = *data.file, "--jobs", 1
    command(timed, "forecast --report", "report.html", *options, "--horizon", HORIZON)
    command(timed, "analyze", *options)
    data.long_table(500).to_csv("long.csv", index=False)
    command(timed, "forecast --model linear --id", "id", "long.csv", "--time", "time", "--horizon", 12, "--jobs", 1)


@case("discovery-commands", most_samples=PEER_SAMPLES, most_channels=1)
def discovery_commands(timed, data):
    np.savetxt("states.txt", data.noisy_states, "%.6f")
    command(timed, "discover", "states.txt", "--time", "none", "--jobs", 1)
    command(timed, "denoise", "states.txt", "--time", "none", "--jobs", 1)


@case("drivers-command")
def drivers_command(timed, data):
    np.savetxt("network.txt", data.network, "%.6f")
    command(timed, "drivers", "network.txt", "--time", "none", "--jobs", 1)


@case("memory-commands", most_samples=PEER_SAMPLES, most_channels=1)
def memory_commands(timed, data):
    Path("memory.pcm").unlink(missing_ok=True)
    command(timed, "memory add", "memory.pcm", *data.file, "--name", "flow", "--jobs", 1)
    command(timed, "memory list", "memory.pcm")
    command(timed, "memory generate", "memory.pcm", "flow", "--steps", data.samples)
    command(timed, "memory recall", "memory.pcm", *data.file, "--steps", HORIZON)
    command(timed, "memory recognize", "memory.pcm", *data.file, "--window", CUE)


@case("monitoring-commands", most_channels=1)
def monitoring_commands(timed, data):
    command(timed, "anomalies", *data.file, "--jobs", 1)
    command(timed, "segment", *data.file)


@case("simulate-command", most_channels=1)
def simulate_command(timed, data):
    command(timed, "simulate lorenz", "--samples", data.samples)


@case("reproduce-conceptors", most_samples=0)
def reproduce_conceptors(timed, _):
    command(timed, "reproduce conceptors --quick", "--out", "conceptors", "--jobs", 1)


@case("reproduce-coevolution", most_samples=0)
def reproduce_coevolution(timed, _):
    command(timed, "reproduce coevolution --quick", "--out", "coevolution", "--jobs", 1)
