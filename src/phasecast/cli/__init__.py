"""The command line. Commands import the library when they run, so that help needs no numerical library."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor

from cyclopts import App, CycloptsError

from phasecast import __version__
from phasecast.base.errors import InputError, ShortHistoryWarning
from phasecast.base.progress import show_progress
from phasecast.cli.analyze import analyze
from phasecast.cli.backtest import backtest
from phasecast.cli.discover import denoise, discover
from phasecast.cli.drivers import drivers
from phasecast.cli.forecast import forecast
from phasecast.cli.integers import refuse_fractions
from phasecast.cli.memory import memory
from phasecast.cli.monitoring import anomalies, segment
from phasecast.cli.reproduce_coevolution import coevolution
from phasecast.cli.reproduce_conceptors import conceptors
from phasecast.cli.simulate import simulate
from phasecast.cli.startup import start_quickly

BAD_INPUT = 2
SIGNALLED = 128  # plus the signal's number, as in a shell
INTERRUPTED = 130
BROKEN_PIPE = 141

app = App(
    name="phasecast",
    help="Forecast, explain and store nonlinear time series by reconstructing their phase space.",
    version=__version__,
    config=refuse_fractions,
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for command in (forecast, backtest, analyze, discover, denoise, drivers, anomalies, segment, simulate):
    app.command(command)
app.command(memory)
reproduce = App(name="reproduce", help="Rerun a paper's tables and figures.")
reproduce.command(conceptors)
reproduce.command(coevolution)
app.command(reproduce)


def run() -> int:
    """`main`, for a process that ends with it."""
    start_quickly()
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:  # not under nohup
            signal.signal(number, _exit_cleanly)
    warnings.simplefilter("ignore", ShortHistoryWarning)  # the summary says it
    status = main()
    gc.freeze()
    return status


def _exit_cleanly(number: int, frame: object) -> None:
    """Unwind, which removes unfinished files and ends the worker processes. The default action does neither."""
    raise SystemExit(SIGNALLED + number)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        with show_progress():
            status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # the reader, such as head, has all that it wants
        _drop_unwritten_output()
        return BROKEN_PIPE
    except KeyboardInterrupt:
        print("phasecast: interrupted.", file=sys.stderr)
        return INTERRUPTED
    except (CycloptsError, InputError) as error:
        message = str(error)
    except OSError as error:
        _drop_unwritten_output()
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except BrokenExecutor as error:
        message = str(error)
    except MemoryError:
        message = "There is not enough memory. Use a shorter stretch, a shorter horizon or a smaller model."
    print(f"phasecast: {message}", file=sys.stderr)
    return BAD_INPUT


def _drop_unwritten_output() -> None:
    """Python would try again to write it at exit, and report that failure too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
