"""The order in which the default search spends its budget. Each family says what it offers to which stage."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from phasecast.selection import tuning
from phasecast.selection.cross_validation import CrossValidation


class Stage(NamedTuple):
    """Its candidates are tried for as long as all that has been spent stays within a `share` of the budget.

    It ends early if one of them turns out to be the system's law.
    """

    name: str
    share: float
    when: Callable[[CrossValidation], bool] = lambda scores: True
    after: str | None = None  # it runs only if that stage has
    batch: int = tuning.BATCH
    even_if_solved: bool = False
    least_budget: float = 0.0
    drops_losers: bool = False  # a family that starts far behind gets no further tries
    is_extra: bool = False  # its models scale their own effort with the budget, and take none from the others
    # The rest applies from this stage on.
    objective: str | None = None  # if the user has left that open
    share_for_valid_time: float | None = None
    refund: float = 1.0  # under the error's objective, what has been spent counts as at most this share


def _may_be_deterministic(scores: CrossValidation) -> bool:
    return scores.profile.is_clean or scores.is_deterministic()


def _is_solved_in_several_channels(scores: CrossValidation) -> bool:
    """A simulation may be a flow only to its integrator's error, and yet a map to the last digit."""
    return scores.is_solved() and scores.profile.channels > 1


def _is_only_smooth(scores: CrossValidation) -> bool:
    """As a filtered signal is. The models that suit it have not been tried yet."""
    return scores.profile.is_clean and not scores.is_deterministic()


def _is_noisy(scores: CrossValidation) -> bool:
    return not _may_be_deterministic(scores)


def _is_nonlinear(scores: CrossValidation) -> bool:
    return scores.nonlinear_gain() > (tuning.GAIN_FOR_ERROR if scores.by_error else tuning.GAIN_FOR_VALID_TIME)


def _may_want_richer_drivers(scores: CrossValidation) -> bool:
    """A smooth field that is best read as a whole has no use for more terms of a few drivers."""
    is_likely = scores.profile.is_clean or scores.first_step_gain() > 1 or _is_nonlinear(scores)
    return is_likely and getattr(scores.ranked()[0].model, "reach", 0) < 1


def _may_have_law(scores: CrossValidation) -> bool:
    """With a long delay, a clear signal may defeat every other model alike."""
    longest, profile = max(each.valid_steps for each in scores.candidates), scores.profile
    return _is_nonlinear(scores) or (
        profile.noise < tuning.FAINT_NOISE and longest < min(profile.period, scores.horizon) / 2
    )


def _may_have_other_law(scores: CrossValidation) -> bool:
    """From one noisy channel, equations that lead are as much as can be hoped for. They have nothing to vary."""
    leader = scores.ranked()[0].model
    return _may_have_law(scores) and not (leader.role == "nonlinear" and leader.variation_weight == 0)


def _lacks_law(scores: CrossValidation) -> bool:
    return not scores.has_law()


def _has_nonlinear_response(scores: CrossValidation) -> bool:
    """Whether the best model is well ahead of the linear ones, and still leaves more than noise."""
    linear = min(each.error for each in scores.candidates if each.model.role != "nonlinear")
    return tuning.NEAR_NOISE * scores.profile.noise < scores.ranked()[0].error < tuning.NONLINEAR_ERROR * linear


def _is_driven(scores: CrossValidation) -> bool:
    """Whether some model makes use of the covariates. On a precisely measured machine, all may have failed so far."""
    errors = [each.error for each in scores.candidates if each.model.role != "baseline"]
    plain = [each.error for each in scores.candidates if each.model.role == "baseline"]
    is_used = min(errors, default=inf) < tuning.DRIVEN_ERROR * min(plain, default=inf)
    return scores.profile.has_exog and (is_used or scores.profile.noise < tuning.PRECISE_NOISE)


# Tells noisy chaos from other series before the search, where the horizon is long.
SCOUT = Stage("scout", 0.3)

# These come first, and the others follow only if the channels are few enough to be modelled together.
MANY_CHANNELS = (
    Stage("local", inf, even_if_solved=True, is_extra=True),
    Stage("baseline", inf, even_if_solved=True),
    Stage("trend", inf),
    Stage("season", 1.0, when=lambda scores: not _is_nonlinear(scores), is_extra=True),
    Stage("richer local", 2.0, when=_may_want_richer_drivers, is_extra=True),
)

FIRST_LOOK = (
    Stage("baseline", inf, even_if_solved=True),
    Stage("trend", inf),
    Stage("season", inf),
    Stage("map", 1.0, when=lambda scores: not scores.profile.is_flow),  # a map is rough, however clean it is
)

SCHEDULE = (
    *FIRST_LOOK,
    # A deterministic system.
    Stage("equations", 0.53, when=_may_be_deterministic, batch=1, objective="valid-time"),
    Stage("law", 0.63, after="equations"),
    Stage("higher equations", 0.63, when=_lacks_law, after="equations"),
    Stage("hidden equations", 0.63, when=_lacks_law, after="equations", batch=2),
    Stage("exact map", 0.8, when=_is_solved_in_several_channels, after="equations", even_if_solved=True),
    Stage("deterministic", 0.45, when=CrossValidation.has_law, after="equations"),
    Stage("deterministic", 0.94, when=_lacks_law, after="equations"),
    Stage("insurance", 0.97, when=_lacks_law, after="equations"),
    # A signal that is partly noise.
    Stage("noisy", 0.95, when=_is_only_smooth, objective="error", refund=0.4),
    Stage("noisy", 0.5, when=_is_noisy, objective="error", share_for_valid_time=0.2, drops_losers=True),
    Stage("noisy equations", 0.8, when=_is_nonlinear, after="noisy", batch=1),
    Stage("noisy law", inf, when=_may_have_law, after="noisy", least_budget=0.5, is_extra=True),
    Stage("noisy higher equations", 0.8, when=_lacks_law, after="noisy equations"),
    Stage("noisy hidden equations", 0.8, when=_lacks_law, after="noisy equations", batch=1),
    Stage("nonlinear", 0.9, when=_lacks_law, after="noisy equations"),
    Stage("noisy law of one channel", inf, when=_may_have_other_law, after="noisy", least_budget=0.5, is_extra=True),
    # A system that inputs drive.
    Stage("driven", inf, when=_is_driven, least_budget=0.5, is_extra=True),
    Stage("driven law", inf, when=_has_nonlinear_response, after="driven", least_budget=0.5, is_extra=True),
    # On a smaller budget these gain less than the candidates that they displace.
    Stage("self-tuning", 1.0, least_budget=2),
)
