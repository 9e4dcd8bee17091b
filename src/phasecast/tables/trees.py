"""A table from nested arrays, as MATLAB, HDF5 and JSON hold them. Single values among them are settings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.errors import InputError
from phasecast.tables.cells import Kind, cell_text, kind_of
from phasecast.tables.columns import listed
from phasecast.tables.settings import stated_step
from phasecast.tables.table import Column, TypedTable

_SHORT = 20  # values: beside a longer array, this is a list of settings
_LABELS = r"(ch(an(nel)?)?|col(umn)?|sig(nal)?)?_?(label|name)s?|channels|columns"
Keys = tuple[str, ...]


class TreeTable(TypedTable):
    """Each array is a column. An array with attributes is a dict of those, and of itself under the key ""."""

    def __init__(self, tree: Any) -> None:
        leaves = list(_leaves(tree, ()))
        singles = {keys: leaf.item() for keys, leaf in leaves if leaf.ndim == 0 and keys}
        self._settings = {keys: cell_text(value) for keys, value in singles.items() if np.isscalar(value)}
        arrays = [(keys or ("value",), leaf) for keys, leaf in leaves if leaf.ndim == 1 and len(leaf)]
        if not arrays:
            raise InputError("It holds no series: no array of one or two axes, and no list of records.")
        self._keys = [keys for keys, _ in arrays]
        labels = {len(leaf): list(leaf) for keys, leaf in arrays if re.fullmatch(_LABELS, keys[-1], re.I)}
        widths = Counter(keys[:-1] for keys in self._keys if keys[-1].isdigit())
        most = max(len(leaf) for _, leaf in arrays)
        names = [_name(keys, labels.get(widths[keys[:-1]], []) if len(leaf) == most else []) for keys, leaf in arrays]
        counts = Counter(names)
        names = [name if counts[name] == 1 else "/".join(keys) for name, keys in zip(names, self._keys, strict=True)]
        super().__init__(zip(names, (pd.Series(leaf) for _, leaf in arrays), strict=True))
        for position, keys in enumerate(self._keys):
            units = (self._settings.get((*owner, word)) for owner in (keys, keys[:-1]) for word in ("units", "unit"))
            aliases = ("/".join(keys), "/" + "/".join(keys), ".".join(keys), *keys)
            unit = next(filter(None, units), "")
            self.columns[position] = replace(self.columns[position], aliases=aliases, unit=unit)

    def narrow(self, chosen: Sequence[Column]) -> None:
        lengths = {column: len(self._cells[column.position]) for column in self.columns}
        least = min(max(lengths.values()), _SHORT)
        signals = chosen or [c for c in self.columns if lengths[c] >= least and c.kind == Kind.NUMBER] or self.columns
        if len({lengths[column] for column in signals}) > 1:
            raise InputError(f"{listed(self, signals)} differ in length or rate. Choose among them with --column.")

        def nearness(keys: Keys) -> int:
            return sum(keys[: n + 1] == self._keys[signals[0].position][: n + 1] for n in range(len(keys)))

        together = [column for column in self.columns if lengths[column] == lengths[signals[0]]]
        self.columns = sorted(together, key=lambda column: -nearness(self._keys[column.position][:-1]))
        for depth in sorted(set(map(nearness, self._settings)), reverse=True):
            lines = (f"{keys[-1]} {text}" for keys, text in self._settings.items() if nearness(keys) >= depth)
            self.step = self.step or stated_step(lines)


def _name(keys: Keys, labels: list[Any]) -> str:
    """The columns of a matrix have numbers, unless the file has a list of as many labels."""
    if keys[-1].isdigit() and 0 < int(keys[-1]) <= len(labels) and isinstance(labels[0], str | bytes):
        return cell_text(labels[int(keys[-1]) - 1])
    return " ".join(keys[-2:]) if keys[-1].isdigit() else keys[-1]


def _leaves(node: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    node = _branches(node)
    if not isinstance(node, dict | pd.DataFrame):
        yield keys, node
        return
    if isinstance(node, pd.DataFrame) and not isinstance(node.index, pd.RangeIndex):
        yield (*keys, str(node.index.name or "time")), node.index
    for key, child in node.items():
        leaf = isinstance(node, pd.DataFrame)
        below = keys if key == "" else (*keys, str(key))
        yield from [(below, child)] if leaf else _leaves(child, below)


def _branches(node: Any) -> Any:
    """A dict or a frame of what lies below the node, or an array if nothing does."""
    if isinstance(node, dict | pd.DataFrame):
        return node
    if isinstance(node, pd.Series):
        return node.to_frame("")
    node = node.ravel().tolist() if isinstance(node, np.ndarray) and node.dtype == object else node
    if isinstance(node, list) and any(isinstance(item, dict | list | pd.Series | np.ndarray) for item in node[:_SHORT]):
        are_rows = {type(item) for item in node[:_SHORT]} in ({dict}, {list})
        if not are_rows or any(leaf.size > len(node) for item in node[:2] for _, leaf in _leaves(item, ())):
            return dict(enumerate(node, 1))  # several series, and not the records of one
        if isinstance(node[0], dict):
            return pd.json_normalize(node) if dict in map(type, node[0].values()) else pd.DataFrame(node)
        headed = all(isinstance(cell, str) and kind_of(cell) == Kind.TEXT for cell in node[0])
        return pd.DataFrame(node[headed:], columns=node[0] if headed else range(1, len(node[0]) + 1))
    array = np.squeeze(pd.Series(node).to_numpy() if isinstance(node, list) else node)
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    # MATLAB and HDF5 do not say which axis is the time, and a record has more samples than channels.
    return dict(enumerate(array.T if len(array) >= len(array.T) else array, 1)) if array.ndim == 2 else array
