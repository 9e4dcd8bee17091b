"""One reservoir that stores named patterns, and regenerates, mixes, recalls and recognises them."""

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from phasecast.base.arrays import Array, complete_rows
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import storable, write_model
from phasecast.base.parallel import check_jobs, one_blas_thread
from phasecast.base.seeds import Seed, as_seed
from phasecast.base.series import Layout, Series, in_order, unpack
from phasecast.base.timeline import Timeline
from phasecast.conceptor import migration  # noqa: F401  (it registers the records of format 1)
from phasecast.conceptor.algebra import Conceptor
from phasecast.conceptor.managed import ManagedStore
from phasecast.conceptor.network import LoadedNetwork
from phasecast.conceptor.pattern import KINDS
from phasecast.conceptor.published import PublishedStore, Recipe
from phasecast.conceptor.recall import recall
from phasecast.conceptor.recognition import MIN_WINDOW, Recogniser
from phasecast.conceptor.signals import Signal, learnable, varying
from phasecast.phase_space.network import Threshold
from phasecast.reservoir import recurrent_weights

MAX_UNITS = 4000
MAX_STEPS = 10_000_000
MAX_CHANNELS = 20
MIN_PATTERN, MIN_CUE = 100, 50
_SPECTRAL_RADIUS = 0.9


@storable("ConceptorMemory", "store recogniser layouts")
@dataclass(repr=False, eq=False)
class ConceptorMemory(BaseEstimator):
    """Stores oscillating patterns, in any units and with one or several channels, in one reservoir.

    All patterns share the loaded weights and the readout, and a conceptor alone selects one. Each is checked as it is
    stored, by letting the network regenerate it. One that fails is refused, and the memory stays as it was. Later
    patterns change what earlier ones generate by rounding error only.

    Parameters
    ----------
    units : int
        The reservoir's size. A measured signal claims up to 87 dimensions, and a simple wave about 10.
    topology, source, threshold
        The reservoir's links, as in `phasecast.reservoir.recurrent_weights`.
    recipe : Recipe, optional
        The settings of the published method, which then replaces the default one; see `as_published`.
    random_state : int, Generator or None
        The seed of the reservoir and of all noise.
    n_jobs : int or None
        The number of threads that search for a way to store a pattern. The result does not depend on it.

    Attributes
    ----------
    names : list
        The patterns' names, in the order in which they were stored.

    References
    ----------
    Jaeger (2014), "Controlling recurrent neural networks by conceptors", arXiv:1403.3369.

    Examples
    --------
    >>> n = np.arange(300)
    >>> memory = pc.ConceptorMemory().fit({"fast": np.sin(n / 1.4), "slow": np.sin(n / 3)})
    >>> memory.recognize(memory.generate("slow", 200))
    'slow'
    """

    units: int = 500
    _: KW_ONLY
    topology: str = "random"
    source: str | Series = "lorenz"
    threshold: Threshold = "auto"
    recipe: Recipe | None = None
    random_state: Seed = 0
    n_jobs: int | None = 1

    @classmethod
    def as_published(cls, units: int = 200, topology: str = "random", random_state: Seed = 0, **options: Any) -> Self:
        """Make the papers' memory, which neither scales nor checks a pattern, and adapts for 10,000 steps to recall.

        Parameters
        ----------
        units, topology, random_state, **options
            The parameters of the class, and the fields of `phasecast.conceptor.Recipe`.

        Returns
        -------
        ConceptorMemory
        """
        settings = {name: options.pop(name) for name in Recipe.__dataclass_fields__ if name in options}
        return cls(units, topology=topology, recipe=Recipe(**settings), random_state=random_state, **options)

    @property
    def names(self) -> list[Hashable]:
        return list(getattr(self, "layouts_", ()))

    @property
    def quota(self) -> float:
        """The share of the state space that the patterns have claimed."""
        return self.store_.quota if self.names else 0.0

    def fit(self, patterns: Mapping[Hashable, Series]) -> Self:
        """Store patterns in place of any others. Five or more similar ones share a space, and what lies between them.

        Parameters
        ----------
        patterns : dict
            A series for each name, all with the same channels. The default memory needs 100 samples of each.

        Returns
        -------
        self
        """
        if not isinstance(patterns, Mapping) or not patterns:
            raise InputError('fit takes a dict with at least one pattern, such as {"name": series}.')
        return self._load(patterns, afresh=True)

    def add(self, name: Hashable, pattern: Series) -> Self:
        """Store one more pattern. It claims no space if the memory already reproduces it.

        Parameters
        ----------
        name : str or int
            A name that the memory does not hold yet.
        pattern : series
            As in `fit`.

        Returns
        -------
        self
        """
        _check_name(name)
        if name in self.names:
            raise InputError(f"The memory already holds a pattern named {name!r}. Choose another name.")
        return self._load({name: pattern}, afresh=not self.names)

    def conceptor(self, name: Hashable) -> Conceptor:
        """Get the conceptor that selects a pattern, to combine it with others and pass it to `generate`.

        Parameters
        ----------
        name : str or int
            The pattern's name.

        Returns
        -------
        Conceptor
        """
        index = self._index(name)
        with one_blas_thread():
            return self.store_.conceptor(index)

    def generate(
        self, name: Hashable | Mapping[Hashable, float] | Conceptor, steps: int, *, aperture: float | None = None
    ) -> Series:
        """Regenerate a pattern or a morph between several, or run the network under any conceptor.

        Parameters
        ----------
        name : str, int, dict or Conceptor
            A pattern's name, or {name: weight}. Weights are divided by their sum, and a negative one extrapolates.
            Under a `Conceptor` of the memory's size, the output is in the network's standardised units.
        steps : int
            The number of samples to generate.
        aperture : float, optional
            For a memory made by `as_published`, another aperture than its recipe's.

        Returns
        -------
        series
            Of the same type as the pattern with the largest weight or, under a conceptor, as the first.
        """
        steps = check_count("steps", steps, maximum=MAX_STEPS)
        if isinstance(name, Conceptor):
            if aperture is not None:
                raise InputError("A conceptor has its own aperture. Change that with its method with_aperture.")
            return self._generate_under(name, steps)
        asked = name if isinstance(name, Mapping) else {name: 1.0}
        weights = {self._index(key): check_real(f"The weight of {key!r}", share) for key, share in asked.items()}
        total = sum(weights.values())
        if not total > 1e-6 * sum(map(abs, weights.values())):
            raise InputError("The weights must add up to more than 0.")
        store = self.store_
        if aperture is not None:
            if not isinstance(store, PublishedStore):
                raise InputError("This memory chooses each conceptor itself. Only as_published takes an aperture.")
            store = replace(store, recipe=replace(store.recipe, aperture=aperture))
        with one_blas_thread():
            samples = store.generate({index: share / total for index, share in weights.items() if share}, steps)
        layout = list(self.layouts_.values())[max(weights, key=weights.__getitem__)]
        return self._express(samples, layout)

    def recall(self, cue: Series, steps: int) -> Series:
        """Continue a cue with the pattern that it belongs to.

        Parameters
        ----------
        cue : series
            A stretch of a stored pattern, or of one between stored ones. The default memory needs 50 samples.
        steps : int
            The number of samples to generate.

        Returns
        -------
        series
            The samples that follow the cue, of the same type.
        """
        steps = check_count("steps", steps, maximum=MAX_STEPS)
        samples, layout = self._unpack(cue, "the cue")
        with one_blas_thread():
            if isinstance(self.store_, PublishedStore):
                recalled = self.store_.recall(Signal.of(samples, "the cue", self.store_.recipe.cue_steps), steps)
            else:
                # The network runs through a gap at the end by itself.
                gap = int(complete_rows(samples)[::-1].argmax())
                signal = varying(samples[: len(samples) - gap], "the cue", MIN_CUE)
                recalled = recall(self.store_, signal, gap + steps, lambda: self.recogniser_.novelties(signal))[gap:]
        return self._express(recalled, layout)

    def recognize(self, series: Series) -> Hashable | None:
        """Name the pattern that a series is a stretch of.

        Parameters
        ----------
        series : series
            At least 32 samples.

        Returns
        -------
        str, int or None
            The pattern's name, or None if the series fits none.
        """
        return self.regimes(series)["pattern"].iloc[0]

    def regimes(self, series: Series, window: int | None = None) -> pd.DataFrame:
        """Recognise the pattern in each window of a series.

        Parameters
        ----------
        series : series
            The recording to label.
        window : int, optional
            The samples in a window, at least 32, and by default all. Those that are left over join the last window.

        Returns
        -------
        DataFrame
            A row for each window: `start`, `end`, `pattern`, `nearest` and `novelty`. `pattern` is None where the
            novelty is above 1, and where a window is constant or mostly gaps.
        """
        samples, layout = self._unpack(series, "the series")
        if window is None:
            Signal.of(samples, "the series", MIN_WINDOW)
        elif check_count("window", window, minimum=MIN_WINDOW) > len(samples):
            raise InputError(f"The window of {window} is longer than the series, which has {len(samples)} samples.")
        length = window or len(samples)
        starts = np.arange(0, len(samples) - length + 1, length)
        stops = np.append(starts[1:], len(samples))
        with one_blas_thread():
            indices, novelty = self.recogniser_.nearest(np.split(samples, starts[1:]), length // 2 if window else 1)
        nearest = np.array([*self.names, None], object)[indices]
        times = layout.times(len(samples))
        labels = {"pattern": np.where(novelty <= 1, nearest, np.array(None)), "nearest": nearest}
        columns = {key: pd.Series(values, dtype=object) for key, values in labels.items()}
        return pd.DataFrame({"start": times[starts], "end": times[stops - 1], **columns, "novelty": novelty})

    def summary(self) -> pd.DataFrame:
        """A row for each pattern: its `name`, `kind`, `share` of the state space, `fidelity` and `peak_error`.

        The fidelity is the share of the regenerated power that lies in the same bands as in the original. The peaks'
        error is against the typical cycle's amplitude. Both are measured as a pattern is stored, and NaN if it was not.
        """
        rows = [(name, *self.store_.describe(index)) for index, name in enumerate(self.names)]
        return pd.DataFrame(rows, columns=["name", "kind", "share", "fidelity", "peak_error"])

    def explain(self, name: Hashable) -> str:
        """Say in a few words how a pattern is regenerated.

        Parameters
        ----------
        name : str or int
            The pattern's name.

        Returns
        -------
        str
        """
        index = self._index(name)
        return KINDS.get(self.store_.describe(index)[0], "it is loaded as published, without a check")

    def save(self, path: PathLike) -> None:
        """Write the memory for `phasecast.load`. It can be added to after loading.

        Parameters
        ----------
        path : str or Path
            The file to write or replace.
        """
        write_model(self, path)

    def _generate_under(self, conceptor: Conceptor, steps: int) -> Series:
        """The run starts from the stored state of which the conceptor passes the most."""
        self._check_filled()
        starts = self.store_.starts
        if conceptor.units != starts.shape[1]:
            raise InputError(f"The conceptor has {conceptor.units} units, and this memory has {starts.shape[1]}.")
        with one_blas_thread():
            rank = np.count_nonzero(conceptor.strengths)
            axes, strengths = conceptor.axes[:rank], conceptor.strengths[:rank]
            passed = starts @ axes.T
            start = passed[((passed**2 @ strengths) / ((starts**2).sum(axis=1) + 1e-300)).argmax()]
            samples = self.store_.gated(axes, strengths[:, None] * axes, start, steps)
        return self._express(samples, next(iter(self.layouts_.values())))

    def _load(self, patterns: Mapping[Hashable, Series], afresh: bool) -> Self:
        check_jobs(self.n_jobs)
        layouts, signals = {} if afresh else dict(self.layouts_), {}
        channels = 0 if afresh else self.store_.channels
        for name, series in patterns.items():
            words = f"pattern {_check_name(name)!r}"
            samples, layout = unpack(series, words, next(iter(layouts.values()), None))
            channels = channels or check_count("The number of channels", samples.shape[1], maximum=MAX_CHANNELS)
            layouts[name] = replace(layout, timeline=layout.timeline and Timeline("number", -1, 1, "step"))
            samples = in_order(samples, layout.columns, next(iter(layouts.values())).columns, channels, words)
            signals[words] = (
                learnable(samples, words, MIN_WINDOW) if self.recipe else varying(samples, words, MIN_PATTERN)
            )
        with one_blas_thread():
            store, recogniser = self._empty(channels) if afresh else (self.store_, self.recogniser_)
            store, recogniser = store.loaded(signals, self.n_jobs), recogniser.knowing(list(signals.values()))
        self.store_: ManagedStore | PublishedStore = store
        self.recogniser_: Recogniser = recogniser
        self.layouts_: dict[Hashable, Layout] = layouts
        return self

    def _empty(self, channels: int) -> tuple[ManagedStore | PublishedStore, Recogniser]:
        units, seed = check_count("units", self.units, minimum=2, maximum=MAX_UNITS), as_seed(self.random_state)
        linked = units if self.recipe else units - channels  # the default memory has a noise unit for each channel
        if linked < 2:
            raise InputError(f"A memory for {channels} channels needs more than {units} units.")
        links = recurrent_weights(
            self.topology, linked, source=self.source, threshold=self.threshold, random_state=seed
        )
        recogniser = Recogniser.empty(channels, seed)
        if self.recipe is None:
            return ManagedStore(LoadedNetwork.empty(links.scaled(_SPECTRAL_RADIUS), channels, seed), seed), recogniser
        if not isinstance(self.recipe, Recipe):
            raise InputError(f"recipe must be None or a Recipe, not {self.recipe!r}. Use ConceptorMemory.as_published.")
        return PublishedStore.empty(links, channels, self.recipe, seed), recogniser

    def _index(self, name: Hashable) -> int:
        self._check_filled()
        if name not in self.names:
            known = ", ".join(map(repr, self.names))
            raise InputError(f"The memory holds no pattern named {name!r}. It holds {known}.")
        return self.names.index(name)

    def _check_filled(self) -> None:
        if not self.names:
            raise InputError("The memory is empty. Store a pattern with fit or add.")

    def _unpack(self, series: Series, name: str) -> tuple[Array, Layout]:
        self._check_filled()
        samples, layout = unpack(series, name, next(iter(self.layouts_.values())))
        return in_order(samples, layout.columns, self._columns, self.store_.channels, name), layout

    @property
    def _columns(self) -> tuple[Any, ...]:
        return next(iter(self.layouts_.values())).columns

    def _express(self, samples: Array, layout: Layout) -> Series:
        return layout.continuation(in_order(samples, self._columns, layout.columns, samples.shape[1], "the output"))


def _check_name(name: object) -> object:
    if not isinstance(name, str | int | np.integer) or name == "":
        raise InputError(f"A pattern's name must be some text or a whole number, not {name!r}.")
    return name
