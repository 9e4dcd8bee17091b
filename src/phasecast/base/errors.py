"""The errors that phasecast raises on bad input, which are all `ValueError`s, and its one warning."""


class InputError(ValueError):
    """Data or an option cannot be used. The message names the cause and the remedy."""


class UnevenTimesError(InputError):
    """The times follow no even step and no calendar, and the work needs one."""


class ModelFileError(InputError):
    """A file is not a model that this version can open."""


class ShortHistoryWarning(UserWarning):
    """A history is too short for the fitted model, so a simpler one has made the forecast."""


def install_hint(extra: str) -> str:
    return f'To get the extra phasecast[{extra}], run this in your clone of phasecast: pip install ".[{extra}]"'
