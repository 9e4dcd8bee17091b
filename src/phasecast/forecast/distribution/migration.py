"""The calibration of files that were saved before forecasts had a distribution, and how it becomes today's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.model_file import storable
from phasecast.forecast.distribution.bands import ErrorBands
from phasecast.forecast.distribution.calibration import Calibration
from phasecast.forecast.distribution.correlation import ErrorCorrelation
from phasecast.forecast.distribution.multiscale import MultiscaleCalibration
from phasecast.forecast.distribution.reference_errors import ReferenceErrors
from phasecast.forecast.distribution.trust import Trust
from phasecast.forecast.distribution.volatility import MEMORY, Volatility
from phasecast.models.multiscale import Multiscale, block_means
from phasecast.models.protocol import Predictor, forecast_signals
from phasecast.models.recordings import join
from phasecast.phase_space.embedding import delay_windows


@storable("calibration", "bands trust checked_leads usual_error usual_step reference")
@dataclass(frozen=True, eq=False)
class BandsOnly:
    """Its numbers are part of the format: they give the width that its intervals had at the saved origin."""

    bands: ErrorBands
    trust: Trust
    checked_leads: int
    usual_error: Array
    usual_step: Array
    reference: ReferenceErrors | None = None

    def widening(self, predictor: Predictor, history: Array) -> Array:
        """By the errors of the last twelve forecasts in a scaled history, and by its last hundred steps."""
        leads, signals = self.checked_leads, len(self.usual_error)
        steps = np.abs(np.diff(history[-100:, :signals], axis=0)).sum(axis=0) / max(len(history[-100:]) - 1, 1)
        ratio = steps / np.where(self.usual_step > 1e-12, self.usual_step, np.inf)
        ends = len(history) - leads - max(leads, 8) * np.arange(12)
        if leads and len(ends := ends[ends >= max(predictor.min_history, len(history) // 4)]) >= 3:
            pasts = delay_windows(history, ends - 1, min(predictor.context, int(ends.min())))
            futures, known = np.split(delay_windows(history, ends + leads - 1, leads), [signals], axis=2)
            errors = np.abs(np.nan_to_num(forecast_signals(predictor, pasts, known), posinf=0, neginf=0) - futures)
            ratio = np.maximum(ratio, np.quantile(errors.mean(axis=1), 0.7, axis=0) / (self.usual_error + 1e-12))
        return np.sqrt(0.3 + 0.7 * np.clip(ratio, 1, 1e12) ** 2)


def migrated(saved: Any, predictor: Predictor, history: Array) -> Any:
    """A calibration of any age, or None, as one of today. `history` is the scaled one of the saved origin."""
    if isinstance(saved, MultiscaleCalibration) and isinstance(predictor, Multiscale):
        coarse = migrated(saved.coarse, predictor.coarse, block_means(history, predictor.factor))
        return replace(saved, fine=migrated(saved.fine, predictor.fine, history), coarse=coarse)
    if not isinstance(saved, BandsOnly):
        return saved
    bands, exog = saved.bands, history.shape[1] - len(saved.usual_error)
    widths = bands.widths * saved.widening(predictor, history)
    bands = replace(bands, widths=np.minimum(widths, np.maximum(bands.widths, 2 * np.ptp(history))))
    volatility = Volatility.untested(join([history[-MEMORY:].copy()], exog))
    correlation = ErrorCorrelation.from_growth(*bands.widths[[0, -1]].mean(axis=1))
    return Calibration(bands, saved.trust, volatility, correlation, saved.reference)
