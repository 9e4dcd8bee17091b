"""The errors that phasecast raises on bad input, which are all `ValueError`s, and its one warning."""


class InputError(ValueError):
    """Data or an option cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> pc.systems.lorenz(0)
    Traceback (most recent call last):
    phasecast.base.errors.InputError: samples must be a whole number of at least 1, not 0.
    """


class UnevenTimesError(InputError):
    """The times follow no even step and no calendar, and the work needs one."""


class ModelFileError(InputError):
    """A file is not a model that this version can open.

    Examples
    --------
    >>> np.savez("other.npz", x=[1, 2])
    >>> pc.load("other.npz")
    Traceback (most recent call last):
    phasecast.base.errors.ModelFileError: other.npz is damaged or is not a phasecast model file: ...
    """


class ShortHistoryWarning(UserWarning):
    """A history is too short for the fitted model, so a simpler one has made the forecast.

    Examples
    --------
    >>> import warnings
    >>> wave = np.sin(np.arange(300) / 5)
    >>> with warnings.catch_warnings(action="error", category=pc.ShortHistoryWarning):
    ...     pc.KernelForecaster(10, budget=0.01).fit(wave).predict(3, history=wave[:6])
    Traceback (most recent call last):
    phasecast.base.errors.ShortHistoryWarning: The history has 6 samples...
    """


def install_hint(extra: str) -> str:
    return f'To get the extra phasecast[{extra}], run this in your clone of phasecast: pip install ".[{extra}]"'
