"""The errors of a forecast at two scales, and the lead at which the coarser takes over."""

from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.distribution.bands import SIGMAS, ErrorBands, at_leads
from phasecast.forecast.distribution.calibration import Calibration, tabled_leads
from phasecast.forecast.distribution.trust import Trust
from phasecast.models.multiscale import FIRST_HANDOVER, HANDOVER_BLOCKS, Multiscale, block_means
from phasecast.models.protocol import Predictor
from phasecast.models.recordings import Recordings

_AS_GOOD = 1.25  # times the fine model's error
_MAX_TABLE = 100_000
_SKILFUL = 0.85  # an error over the mean's. A long simulation knows nothing of the coarse model, so it starts past this


def handover_block(fine: Trust, coarse: Trust, factor: int) -> int | None:
    """From how many blocks ahead the coarse model is as good as the fine one, if it still has skill then."""
    near = fine.rmse[factor - 1 :: factor, 0][: len(coarse.rmse)]
    is_worse = coarse.rmse[: len(near), 0] > _AS_GOOD * near
    block = max(FIRST_HANDOVER, int(np.flatnonzero(is_worse).max(initial=0)) + 1)
    return block if coarse.steps > block + HANDOVER_BLOCKS else None


@storable("multiscale calibration", "fine coarse detail trust")
@dataclass(frozen=True, eq=False)
class MultiscaleCalibration:
    """The fine model's errors and then the coarse one's, widened by the `detail` that a block's mean hides."""

    fine: Calibration
    coarse: Calibration | MultiscaleCalibration
    detail: Array
    trust: Trust

    def __post_init__(self) -> None:
        require_shapes("the intervals", detail=(self.detail, self.bands.spread.shape[1:]))

    @classmethod
    def of(
        cls, model: Multiscale, fine: Calibration, coarse: Calibration | MultiscaleCalibration, data: Recordings
    ) -> MultiscaleCalibration:
        values, factor = data.values[data.longest], model.factor
        within = np.sqrt(np.maximum(values.var(axis=0) - block_means(values, factor).var(axis=0), 0))
        near = fine.trust.rmse[: model.fine_leads]
        detail = np.minimum(within, near[-1, 0]) if len(near) else within
        far = model.by_lead(coarse.trust.rmse, min(len(coarse.trust.rmse) * factor, _MAX_TABLE))[len(near) :]
        # The last value misses the detail twice, at the origin and at the lead, and the mean once.
        hidden = np.mean([detail**2, 2 * within**2, within**2], axis=1)
        rmse, tested = np.concatenate([near, np.sqrt(far**2 + hidden)]), coarse.trust.tested_samples * factor
        if fine.resampling:
            skilful = int(np.flatnonzero(rmse[:, 0] < _SKILFUL * rmse[:, 2]).max(initial=0)) + 1
            fine = replace(fine, resampling=replace(fine.resampling, start=max(fine.resampling.start, skilful)))
        return cls(fine, coarse, detail, Trust(rmse, tested).with_season(fine.trust.period, fine.trust.seasonal_rmse))

    @property
    def bands(self) -> ErrorBands:
        return self.fine.bands

    @property
    def finest(self) -> Calibration:
        return self.fine

    def half_widths(self, predictor: Predictor, history: Array, ahead: Array) -> Array:
        if not isinstance(predictor, Multiscale):
            return self.fine.half_widths(predictor, history, ahead)
        leads, factor, near_ahead = tabled_leads(len(ahead)), predictor.factor, ahead[: predictor.fine_leads]
        near = self.fine.half_widths(predictor.fine, history, near_ahead)
        blocks = block_means(np.pad(ahead, ((0, 2 * factor - len(ahead) % factor), (0, 0)), "edge"), factor)
        far = self.coarse.half_widths(predictor.coarse, block_means(history, factor), blocks)
        near = at_leads(leads, tabled_leads(len(near_ahead)), near)
        far = at_leads((leads - 0.5) / factor + 0.5, tabled_leads(len(blocks)), far)
        far = np.hypot(far, SIGMAS[:, None] * self.detail)
        return np.maximum.accumulate(near + predictor.coarse_share(len(ahead))[leads - 1, None] * (far - near))
