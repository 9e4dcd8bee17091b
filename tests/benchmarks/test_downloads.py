"""Downloads, from a server on the loopback address."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from digests import digest
from sources.downloads import Download, Source, SourceError, outline


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address at which the folder `site` is served."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "site").mkdir()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def source(url):
    return Source((Download("level.txt", url),), np.loadtxt, digest(np.array([1.5, -2])))


def test_a_file_is_downloaded_once(site, tmp_path):
    published = tmp_path / "site" / "original.txt"
    published.write_text("1.50\n-2\n")
    assert source(f"{site}/original.txt").load(tmp_path / "cache").tolist() == [1.5, -2]
    published.unlink()
    assert source(f"{site}/original.txt").load(tmp_path / "cache").tolist() == [1.5, -2]


@pytest.mark.parametrize("end", ["", "/"])
def test_a_mirror_holds_files_under_their_names_in_the_cache(site, tmp_path, end):
    (tmp_path / "site" / "level.txt").write_text("1.5\n-2\n")
    assert source(f"{site}/gone.txt").load(tmp_path / "cache", site + end).tolist() == [1.5, -2]


def test_a_missing_file_is_named_with_the_place_to_save_it(site, tmp_path):
    with pytest.raises(SourceError, match=r"gone\.txt: 404.*save it as .*level\.txt"):
        source(f"{site}/gone.txt").load(tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())
    (tmp_path / "cache" / "level.txt").write_text("1.5\n-2\n")
    assert source(f"{site}/gone.txt").load(tmp_path / "cache").tolist() == [1.5, -2]


@pytest.mark.parametrize(("text", "cause"), [("1.5\n-2.1\n", "have the hash"), ("<html>", "Could not read")])
def test_other_content_is_refused_from_the_cache_too(site, tmp_path, text, cause):
    (tmp_path / "site" / "level.txt").write_text(text)
    for _ in range(2):
        with pytest.raises(SourceError, match=cause):
            source(f"{site}/level.txt").load(tmp_path / "cache")


def test_a_hash_follows_the_values_and_not_their_layout():
    values = np.arange(6).reshape(2, 3)
    assert digest({"a": values, "b": 0}) == digest({"b": -0.0, "a": np.asfortranarray(values, np.float32)})
    assert len({digest(values), digest(values.reshape(3, 2)), digest(values + 1e-12), digest([values])}) == 4


def test_an_outline_allows_rounding_but_no_other_cut_or_unit():
    values = np.sin(np.arange(100))
    assert outline({"x": values}) == outline({"x": values.round(5)})
    assert len({outline({"x": each}) for each in (values, values[1:], 1000 * values)}) == 3
