"""Fetches a published file once, parses it, and checks the values against their hash."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pooch
from digests import digest

pooch.get_logger().setLevel("WARNING")  # it would ask for a hash of the bytes


class SourceError(Exception):
    """A file could not be fetched, or is not the one that the figures come from."""


@dataclass(frozen=True)
class Download:
    name: str  # in the cache, and on a mirror
    url: str

    def fetch(self, folder: Path, mirror: str | None) -> Path:
        url = f"{mirror.rstrip('/')}/{self.name}" if mirror else self.url
        try:
            return Path(pooch.retrieve(url, None, self.name, folder))
        except OSError as error:
            advice = f"If you can get the file another way, save it as {folder / self.name}."
            raise SourceError(f"Could not download {url}: {error}. {advice}") from error


@dataclass(frozen=True)
class Source:
    downloads: tuple[Download, ...]
    parse: Callable[..., Any]  # takes a path for each download
    expected: str
    fingerprint: Callable[[Any], str] = digest

    def load(self, folder: Path, mirror: str | None = None) -> Any:
        paths = [each.fetch(folder, mirror) for each in self.downloads]
        where = str(paths[0]) if len(paths) == 1 else f"{paths[0]} or one of its {len(paths) - 1} companions"
        try:
            values = self.parse(*paths)
        except Exception as error:  # each format's library has errors of its own
            raise SourceError(f"Could not read {where}: {error!r}. Delete it to download it again.") from error
        if (found := self.fingerprint(values)) != self.expected:
            raise SourceError(
                f"The values in {where} have the hash {found}, and those behind the published figures have "
                f"{self.expected}. Delete it to download it again."
            )
        return values


def github(repository: str, commit: str, path: str, name: str | None = None) -> Download:
    return Download(name or path.rpartition("/")[2], f"https://raw.githubusercontent.com/{repository}/{commit}/{path}")


def outline(arrays: dict) -> str:
    """A hash of shapes and of spreads to three digits, for data whose copies differ in their last digits."""
    return digest({name: [np.shape(each), f"{np.std(each, dtype=float):.2e}"] for name, each in arrays.items()})


def member(archive: Path, name: str) -> bytes:
    with zipfile.ZipFile(archive) as files:
        return files.read(name)


def numbers(text: bytes) -> np.ndarray:
    """All of them, whether spaces, commas or line ends part them."""
    return np.array(text.replace(b",", b" ").split(), float)
