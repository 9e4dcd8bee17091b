"""The model file: a NumPy archive of arrays with a JSON header. Opening one runs no code from it.

The header holds a tree of plain values, arrays and records. A record has a kind and named fields, which a class states
with `storable`. Those names are the format; the names of modules, classes and attributes are not.
"""

import dataclasses
import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phasecast.base.errors import InputError, ModelFileError
from phasecast.base.files import PathLike, replacing

FORMAT_VERSION = 2

Values = dict[str, Any]
# From the tag, arguments and learned attributes of an object of format 1 to the object of today.
Migration = Callable[[str, Values, Values], Any]


class RecordType(NamedTuple):
    kind: str
    owner: Any
    attributes: dict[str, str]  # by field, where an instance holds its value


RECORD_TYPES: dict[str, RecordType] = {}
_by_owner: dict[type, RecordType] = {}


def storable[Class: type](kind: str, fields: str = "", /, **attributes: str) -> Callable[[Class], Class]:
    """State what a class stores: the kind of its record, and the names of its fields, with spaces between them.

    A field is read from the attribute of its name, with a final underscore in an estimator, unless a keyword gives
    another, such as `degree="flow.degree"`. On opening, a dataclass gets the fields in its constructor, which checks
    them. A class that is built in another way has the class method `from_record`. An estimator also stores its options,
    and its `_check_learned`, if it has one, checks that the fields fit together.
    """

    def register(cls: Class) -> Class:
        is_estimator = hasattr(cls, "get_params")
        usual = {name: f"{name}_" if is_estimator else name for name in fields.split()}
        RECORD_TYPES[kind] = _by_owner[cls] = RecordType(kind, cls, usual | attributes)
        if not is_estimator:
            cls.__getstate__ = _without_caches  # type: ignore[method-assign, assignment]
        return cls

    return register


def _without_caches(instance: Any) -> Values:
    """What a pickle holds of a dataclass: its fields, and not what has been cached from them."""
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}


def build(kind: str, fields: Values, options: Values | None = None) -> Any:
    """The object that a record describes. A field that was added since it was written takes its default."""
    if kind not in RECORD_TYPES or fields.keys() - RECORD_TYPES[kind].attributes.keys():
        raise ModelFileError(f"holds a {kind!r} that needs a newer phasecast. Upgrade phasecast.")
    _, owner, attributes = RECORD_TYPES[kind]
    if hasattr(owner, "from_record"):
        return owner.from_record(**fields)
    values = {attributes[name]: value for name, value in fields.items()}
    if options is None:
        return owner(**values)
    estimator = owner(**options)
    vars(estimator).update(values)
    if fields:  # an estimator among the options of another is not fitted
        attrgetter(*attributes.values())(estimator)
        getattr(estimator, "_check_learned", lambda: None)()
    return estimator


def require_shapes(owner: str, **arrays: tuple[Any, tuple[int, ...]]) -> None:
    """Refuse arrays that a kernel, which checks no bounds, would misread. Each keyword is (array, shape)."""
    for name, (array, shape) in arrays.items():
        if not isinstance(array, np.ndarray) or array.shape != shape or not np.isfinite(array).all():
            raise InputError(f"The {name} of {owner} must be a finite array of shape {shape}.")


def write_model(model: object, path: PathLike) -> None:
    """Save a storable object, whole or not at all."""
    arrays: Values = {}
    tree = _encode(model, arrays)
    header = {"format": "phasecast", "version": FORMAT_VERSION, "model": tree, "sha256": _digest(tree, arrays)}
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_model(path: PathLike, migrate: Migration) -> Any:
    """The object in a model file. The classes that it holds must have been imported."""
    content = io.BytesIO(Path(path).read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it has been repacked")  # a packed archive could expand without limit
        content.seek(0)
        arrays = dict(np.load(content, allow_pickle=False))
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != "phasecast":
            raise ValueError("it has another program's header")
        if header["version"] > FORMAT_VERSION:
            raise ModelFileError(
                f"was saved by a newer phasecast, in format version {header['version']}; "
                f"this one reads up to version {FORMAT_VERSION}. Upgrade phasecast."
            )
        if header["sha256"] != _digest(header["model"], arrays):
            raise ValueError("its checksum does not match")
        return _decode(header["model"], arrays, migrate)
    except ModelFileError as error:
        raise ModelFileError(f"{path} {error}") from None
    except Exception as error:  # damaged bytes can fail anywhere in zipfile, NumPy, json or a constructor
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ModelFileError(f"{path} is damaged or is not a phasecast model file: {reason}.") from error


def _digest(tree: Any, arrays: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(tree).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _encode(value: Any, arrays: Values, is_option: bool = False) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays, is_option) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays, is_option)}
    if isinstance(value, dict):
        return {"dict": [_encode([key, item], arrays, is_option) for key, item in value.items()]}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # a random_state that has done its work
    if hasattr(value, "__array__") and np.asarray(value).dtype.kind in "biuf":
        name = f"array{len(arrays)}"
        arrays[name] = np.array(value, order="C")
        return {"array": name}
    if type(value) not in _by_owner:
        raise InputError(f"A model file cannot hold {value!r}. Use text or numbers for names and labels.")
    kind, _, attributes = _by_owner[type(value)]
    record: Values = {"kind": kind}
    if hasattr(value, "get_params"):
        options = value.get_params(deep=False)
        record["options"] = {name: _encode(option, arrays, is_option=True) for name, option in options.items()}
        attributes = {} if is_option else attributes
    return record | {"fields": {name: _encode(attrgetter(place)(value), arrays) for name, place in attributes.items()}}


def _decode(tree: Any, arrays: Values, migrate: Migration) -> Any:
    def each(values: Values) -> Values:
        return {name: _decode(value, arrays, migrate) for name, value in values.items()}

    match tree:
        case list():
            return [_decode(item, arrays, migrate) for item in tree]
        case {"tuple": items}:
            return tuple(_decode(items, arrays, migrate))
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays, migrate))
        case {"array": name}:
            return np.require(arrays[name], requirements=["C", "W"])
        case {"kind": kind, "fields": fields}:
            return build(kind, each(fields), each(tree["options"]) if "options" in tree else None)
        case {"object": tag, "arguments": arguments, "learned": learned}:
            return migrate(tag, each(arguments), each(learned))
    return tree
