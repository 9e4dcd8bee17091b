import io
from dataclasses import dataclass

import pandas as pd
import pytest
from hypothesis import settings

from phasecast.cli import main

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Run:
    status: int
    out: str
    err: str

    def table(self):
        """The CSV on standard output, to the last digit."""
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))

    def refused(self, *words):
        """Whether the command exited with 2, wrote no data, and ended on one message that holds all the words."""
        message = self.err.splitlines()[-1]
        return self.status == 2 and not self.out and all(word in message for word in words)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Run(status, *capsys.readouterr())

    return run
