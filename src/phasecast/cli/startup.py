"""Import time that a process which runs one command can save. A library may not do this to its caller's process."""

import gc
import os
import sys
import threading
from importlib import import_module
from types import ModuleType
from typing import Any


def start_quickly() -> None:
    # Importing creates a million lasting objects. Sweeping them as they come, and again at exit, takes half a second.
    gc.set_threshold(500_000)
    # Each copy of OpenBLAS starts threads that would spin for a tenth of a second, on cores that the command needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # scikit-learn imports it for one function that no command calls, and it brings most of SciPy along.
    sys.modules.setdefault("scipy.stats", _Postponed("scipy.stats"))


class _Postponed(ModuleType):
    """Satisfies an import statement, and gives way to the real module when something in it is first used.

    `importlib.util.LazyLoader` cannot do this, since the statement itself would set it off.
    """

    _lock = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__path__", "__all__"):  # as when `inspect` surveys all modules
            raise AttributeError(name)
        with self._lock:
            if sys.modules.get(self.__name__) is self:
                del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)
