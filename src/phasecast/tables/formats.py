"""The formats that are not delimited text, each read by its own library."""

import io
import json
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.errors import InputError
from phasecast.base.frames import as_pandas, time_dimension
from phasecast.tables.cells import Kind, kind_of
from phasecast.tables.table import Table, TypedTable, check_size
from phasecast.tables.trees import TreeTable


def read_npy(data: bytes) -> Table:
    array = np.load(io.BytesIO(data), allow_pickle=False)
    if not isinstance(array, np.ndarray):
        return TreeTable(dict(array))
    if array.ndim not in (1, 2):
        raise InputError(f"The array's shape must be (samples,) or (samples, columns), not {array.shape}.")
    array = array[0] if array.ndim == 2 and len(array) == 1 else array
    return TypedTable(pd.DataFrame(array.astype(array.dtype.newbyteorder("="))).items(), bool(array.dtype.names))


def read_parquet(data: bytes) -> Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(io.BytesIO(data))
    check_size("rows", file.metadata.num_rows)
    frame = file.read().to_pandas()
    if frame.index.names != [None] or frame.index.dtype.kind not in "iu":
        unnamed = ["time" if "time" not in frame else "index"] if frame.index.names == [None] else None
        frame = frame.reset_index(names=unnamed, allow_duplicates=True)
    return TypedTable(frame.items())


def read_wav(data: bytes) -> Table:
    from scipy.io import wavfile

    rate, samples = wavfile.read(io.BytesIO(data))
    return _recorded({"channel": samples, "rate": rate})


def read_edf(data: bytes) -> Table:
    import edfio

    record = edfio.read_edf(data) if data.startswith(b"0") else edfio.read_bdf(data)
    if not record.is_continuous:
        raise InputError("The recording was interrupted (EDF+D). Export one continuous stretch of it.")
    signals = (
        (s.label, {"": s.data, "rate": s.sampling_frequency, "unit": s.physical_dimension}) for s in record.signals
    )
    return _recorded({number: {label: signal} for number, (label, signal) in enumerate(signals, 1)})


def _recorded(tree: Any) -> Table:
    table = TreeTable(tree)
    table.only_samples = True
    return table


def read_matlab(data: bytes) -> Table:
    from scipy.io import loadmat

    variables = loadmat(io.BytesIO(data), simplify_cells=True, spmatrix=False)
    if "__function_workspace__" in variables and "None" in variables and len(variables) <= 5:
        raise InputError("It holds a MATLAB object, such as a table. Save its columns as arrays, or use writetable.")
    return TreeTable({name: value for name, value in variables.items() if name != "None" and name[:2] != "__"})


def read_hdf5(data: bytes) -> Table:
    import h5py

    with h5py.File(io.BytesIO(data)) as file:
        names: list[str] = []
        file.visit(names.append)  # follows no link to another file
        nodes = {name: file[name] for name in names if not name.startswith("#")}
        own = {n: d for n, d in nodes.items() if isinstance(d, h5py.Dataset) and not (d.external or d.is_virtual)}
        own = {name: array for name, array in own.items() if array.size and np.sum(np.array(array.shape) > 1) < 3}
        check_size("bytes", sum(array.nbytes for array in own.values()))
        tree = dict(file.attrs)
        for name, node in nodes.items():
            branch = tree
            for key in name.split("/"):
                branch = branch.setdefault(key, {})
            # An attribute is a setting only if it is a single value.
            branch |= {key: value for key, value in node.attrs.items() if np.size(value) == 1}
            branch |= {"": own[name][()]} if name in own else {}
    return TreeTable(tree)


def read_netcdf(data: bytes) -> Table:
    import xarray

    engine = "scipy" if data.startswith(b"CDF") else "h5netcdf"
    dataset = xarray.open_dataset(io.BytesIO(data), engine=engine, decode_times=False, decode_coords="all")
    check_size("bytes", dataset.nbytes)
    if not dataset.sizes and engine != "scipy":  # its variables lie in groups
        return read_hdf5(data)
    with suppress(ValueError, OverflowError):  # "months since 1960" has no dates, and stays a number
        dataset = xarray.decode_cf(dataset, decode_timedelta=False)
    time, tree = time_dimension(dataset), dict[Any, Any]()
    for name, variable in dataset.data_vars.items():
        if time in variable.dims and variable.squeeze().ndim < 3:
            series = as_pandas(variable)
            tree |= {} if isinstance(series.index, pd.RangeIndex) else {series.index.name: series.index.to_numpy()}
            tree[name] = {"": series.reset_index(drop=True), "units": variable.attrs.get("units", "")}
    if not tree:
        raise InputError(f"Its variables are fields over {list(dataset.sizes)}. Select a place with xarray's .sel.")
    return TreeTable({key: value for key, value in dataset.attrs.items() if np.size(value) == 1} | tree)


def read_json(data: bytes) -> Table:
    lines = data.strip().splitlines()
    by_line = len(lines) > 1 and all(line.rstrip()[-1:] in b"]}" and line[:1] in b"[{" for line in lines[:2])
    table = TreeTable(json.loads(b"[%b]" % b",".join(filter(None, lines)) if by_line else data, object_hook=_keyed))
    table.unix_times = True
    return table


def _keyed(members: dict[str, Any]) -> Any:
    """A JSON object as a pandas one where its keys are times, as they are in most of what pandas writes."""
    key, first = next(iter(members.items()), ("", None))
    if isinstance(first, pd.Series) and all(isinstance(value, pd.Series) for value in members.values()):
        return pd.DataFrame(members)
    if "columns" in members and "data" in members:
        return pd.DataFrame(members["data"], members.get("index"), members["columns"])
    if len(members) < 3 or isinstance(first, list) or Kind.TEXT in map(kind_of, islice(members, 20)):
        return members
    keys = None if key == "0" and list(members) == list(map(str, range(len(members)))) else list(members)
    return (pd.DataFrame if isinstance(first, dict) else pd.Series)(list(members.values()), keys)
