"""The model file: a NumPy archive of arrays with a JSON header. Opening one runs no code from it.

The header holds a tree of plain values, arrays and objects of the classes marked `storable`. A dataclass is stored by
its fields and rebuilt through its constructor, which checks them. An estimator is stored by its parameters and its
learned attributes, those that end in an underscore. All these names are therefore part of the format.
An estimator's `_check_learned`, if it has one, checks that these fit together.
"""

import dataclasses
import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from phasecast.base.errors import InputError, ModelFileError
from phasecast.base.files import PathLike, replacing

FORMAT_VERSION = 2

_classes: dict[str, type] = {}
_tags: dict[type, str] = {}


def storable[Class: type](tag: str) -> Callable[[Class], Class]:
    """Let a dataclass or an estimator go into model files under `tag`, which outlives renames and moves."""

    def register(cls: Class) -> Class:
        _classes[tag], _tags[cls] = cls, tag
        if dataclasses.is_dataclass(cls):
            cls.__getstate__ = _fields  # type: ignore[method-assign, assignment]
        return cls

    return register


def _fields(instance: Any) -> dict[str, Any]:
    """What a pickle holds of a dataclass: its fields, and not what has been cached from them."""
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}


def require_shapes(owner: str, **arrays: tuple[Any, tuple[int, ...]]) -> None:
    """Refuse arrays that a kernel, which checks no bounds, would misread. Each keyword is (array, shape)."""
    for name, (array, shape) in arrays.items():
        if not isinstance(array, np.ndarray) or array.shape != shape or not np.isfinite(array).all():
            raise InputError(f"The {name} of {owner} must be a finite array of shape {shape}.")


def write_model(model: object, path: PathLike) -> None:
    """Save a storable object, whole or not at all."""
    arrays: dict[str, Any] = {}
    tree = _encode(model, arrays)
    header = {"format": "phasecast", "version": FORMAT_VERSION, "model": tree, "sha256": _digest(tree, arrays)}
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_model(
    path: PathLike, imports: Iterable[object] = (), stand_in: Callable[[str], Any] = lambda tag: None
) -> Any:
    """The object in a model file.

    For a class that is not known yet, `imports` is advanced until it is. `stand_in` may give, for a tag, an empty
    object that receives the learned attributes in the estimator's place.
    """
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
                f"{path} was saved by a newer phasecast, in format version {header['version']}; "
                f"this one reads up to version {FORMAT_VERSION}. Upgrade phasecast."
            )
        if header["sha256"] != _digest(header["model"], arrays):
            raise ValueError("its checksum does not match")
        return _Decoder(path, arrays, iter(imports), stand_in).decode(header["model"])
    except ModelFileError:
        raise
    except Exception as error:  # damaged bytes can fail anywhere in zipfile, NumPy, json or a constructor
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ModelFileError(f"{path} is damaged or is not a phasecast model file: {reason}.") from error


def _digest(tree: Any, arrays: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(tree).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    def each(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _encode(field, arrays) for name, field in fields.items()}

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [_encode([key, item], arrays) for key, item in value.items()]}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # a random_state that has done its work
    if hasattr(value, "__array__") and np.asarray(value).dtype.kind in "biuf":
        name = f"array{len(arrays)}"
        arrays[name] = np.array(value, order="C")
        return {"array": name}
    if type(value) not in _tags:
        raise InputError(f"A model file cannot hold {value!r}. Use text or numbers for names and labels.")
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
        return {"object": _tags[type(value)], "arguments": each(fields), "learned": {}}
    learned = {name: field for name, field in vars(value).items() if name.endswith("_")}
    return {"object": _tags[type(value)], "arguments": each(value.get_params(deep=False)), "learned": each(learned)}


@dataclasses.dataclass
class _Decoder:
    path: PathLike
    arrays: Mapping[str, Any]
    imports: Iterator[object]
    stand_in: Callable[[str], Any]

    def decode(self, tree: Any) -> Any:
        match tree:
            case list():
                return [self.decode(item) for item in tree]
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"array": name}:
                return np.require(self.arrays[name], requirements=["C", "W"])
            case {"object": tag, "arguments": arguments, "learned": learned}:
                model = self.stand_in(tag) or self._class(tag)(**self._each(arguments))
                vars(model).update({name: field for name, field in self._each(learned).items() if name.endswith("_")})
                if hasattr(model, "_check_learned"):
                    model._check_learned()
                return model
        return tree

    def _each(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.decode(field) for name, field in fields.items()}

    def _class(self, tag: str) -> type:
        if tag in _classes or any(tag in _classes for _ in self.imports):
            return _classes[tag]
        raise ModelFileError(f"{self.path} holds a {tag!r}, which needs a newer phasecast. Upgrade phasecast.")
