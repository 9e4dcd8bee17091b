import ctypes

import pytest

from phasecast.numerics import lapack


@pytest.mark.parametrize("integer", [ctypes.c_int32, ctypes.c_int64])
def test_the_width_of_lapacks_integers_is_found(monkeypatch, integer):
    def write_version(*addresses):
        for address, part in zip(addresses, (3, 12, 0), strict=True):
            integer.from_address(address).value = part

    monkeypatch.setattr(lapack, "_routine", lambda *_: write_version)
    assert lapack._integer.__wrapped__() is integer
