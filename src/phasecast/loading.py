"""Open a model file of any kind."""

from typing import Any

import phasecast.conceptor
import phasecast.evolution
import phasecast.forecast  # noqa: F401  (importing a class makes it known to the model file)
from phasecast.base.errors import ModelFileError
from phasecast.base.files import PathLike
from phasecast.base.model_file import read_model


def load(path: PathLike) -> Any:
    """The model that `save` wrote to `path`. Opening runs no code from the file."""
    model = read_model(path)
    if not hasattr(model, "save"):
        raise ModelFileError(f"{path} is damaged or is not a phasecast model file: it holds no model.")
    return model
