"""The errors that phasecast raises on bad input. All are `ValueError`s."""


class InputError(ValueError):
    """Data or an option cannot be used. The message names the cause and the remedy."""


class ModelFileError(InputError):
    """A file is not a model that this version can open."""
