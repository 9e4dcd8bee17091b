"""What a backtest inside the training data says about a predictor: its intervals, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phasecast.base.model_file import storable
from phasecast.forecast.intervals import RECENT, ErrorBands
from phasecast.forecast.predictor import Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.scaling import tamed
from phasecast.forecast.trials import Trials
from phasecast.forecast.trust import Trust

MAX_TESTED_LEADS = 4000
_VALUES = 120_000  # origins × leads × channels


@storable("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    bands: ErrorBands
    trust: Trust

    @classmethod
    def of(
        cls, folds: Sequence[tuple[Predictor, Recordings]], leads: int = MAX_TESTED_LEADS, optimism: float = 1.0
    ) -> "Calibration":
        """Each predictor forecasts what is held back of its data. `optimism` scales errors that chose the model."""
        whole = folds[0][1]
        leads = max(min(leads, whole.held_back_length * 2 // 3), 1)
        count = int(np.clip(_VALUES / (leads * np.sqrt(whole.channels)), 24, 240)) // len(folds)
        parts, tested = [], 0
        for predictor, data in folds:
            # Origins run to the end, so that the first leads are tested on all that is held back.
            trials = Trials.of(data, count, leads, reach=1)
            if len(trials.origins):
                recent = data.windows(trials.origins, min(RECENT, int(data.past(trials.origins).min()) + 1))
                forecasts = tamed(
                    trials.forecasts(predictor), recent, np.ptp(data.limits, axis=0) / 2, len(data.values)
                )
                parts.append((forecasts, trials.futures, recent))
                tested += int(data.held_back.sum())
        if not parts:
            nothing = np.empty((0, 0, whole.channels))
            return cls(ErrorBands.from_errors(nothing, nothing, whole, 0), Trust(np.empty((0, 3)), 0))
        shortest = min(part[2].shape[1] for part in parts)
        forecasts, futures = (np.concatenate([part[i] for part in parts]) for i in (0, 1))
        recent = np.concatenate([part[2][:, -shortest:] for part in parts])
        errors = (forecasts - futures) * optimism
        return cls(
            ErrorBands.from_errors(errors, recent, whole, tested),
            Trust.from_errors(errors, futures, recent[:, -1:], tested),
        )
