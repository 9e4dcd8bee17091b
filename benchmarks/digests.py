"""Hashes of values and of code, which check downloads and key the cache."""

import ast
import hashlib

import numpy as np


def digest(value) -> str:
    """Of nested text, numbers and arrays. It depends on neither their layout in memory nor their type of number."""
    if isinstance(value, dict):
        return digest(sorted(value.items(), key=lambda item: item[0]))
    if isinstance(value, list | tuple):
        content = " ".join(map(digest, value)).encode()
    elif isinstance(value, str):
        content = value.encode()
    else:
        content = str(np.shape(value)).encode() + (np.asarray(value, "<f8") + 0.0).tobytes()  # -0.0 becomes 0.0
    return hashlib.sha256(content).hexdigest()[:16]


def code_digest(paths) -> str:
    """Of Python files, apart from their comments and layout."""
    return digest([ast.dump(ast.parse(path.read_bytes())) for path in sorted(paths)])
