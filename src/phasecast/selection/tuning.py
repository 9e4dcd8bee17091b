"""The tuned numbers of the search, but for the shares of its stages, which are in `schedule`.

`benchmarks/ablation.py` switches each group off in turn, and shows what it is worth.
"""

# The budget. Costs are in units of about a millisecond.
BASE_COST, COST_OF_A_FOLD, COST_OF_A_SAMPLE, MOST_PAID_SAMPLES = 1100, 500, 0.7, 8500
PAID_LAWS = 400  # the budget grows with the number of laws among many channels from here on
BATCH = 4  # candidates tried side by side: fixed, so that the result does not depend on the number of cores
FIRST_TRIES, LOSING_LAG = 3, 1.5  # a family is dropped where so many tries are all behind by this factor
PLAIN_LAG = 1.03  # or where a short record's baseline is within this factor of the best, also one step ahead
NAMED_SHARE = 0.7  # of the budget, for the first candidates of families that the user names; the rest varies them

# The profile.
CLEAN_NOISE = 0.01  # of a typical step
FLOW_PERIOD, FLOW_NOISE, FLOW_CYCLES = 8, 0.15, 12  # the least period, most noise and fewest noisy cycles of a flow
SKEWNESS = 0.3

# Many channels. From the first number on, local models are tried. A field is left to them, if they stay valid so many
# times longer than a linear model.
MANY_CHANNELS, FIELD_GAIN = 6, 2.0

# Folds. One quarter of a short or wandering record cannot tell skill from luck.
SHORT_RECORD, THREE_FOLDS_UP_TO, TWO_FOLDS_UP_TO = 1000, 2500, 3500

# Up to this length the classical methods stand, unless a nonlinear model has so many times less error one step ahead.
BRIEF_RECORD, FIRST_STEP_GAIN = 200, 1.2
BRIEF_FLOW = 133  # a longer record of a flow is enough for its equations

# Origins and leads.
MAX_LEADS, LEAST_LEADS, RANKED_PERIODS = 600, 20, 6  # without a horizon, a noisy series is ranked over these periods
CLEAN_VALUES, NOISY_VALUES = 15_000, 30_000  # origins × leads
FEWEST_ORIGINS, MOST_ORIGINS_FOR_ERROR, MOST_ORIGINS_FOR_VALID_TIME = 32, 240, 80
SCREENING_ORIGINS = 8  # enough to drop most of a model's variants

# Evidence of determinism. Gains are ratios of the valid times of the best nonlinear and linear candidates.
EXACT_ERROR, DETERMINISTIC_ERROR = 1e-9, 1e-3  # one step ahead, in standard deviations
DETERMINISTIC_GAIN, GAIN_FOR_ERROR, GAIN_FOR_VALID_TIME = 1.5, 1.4, 1.1

FAINT_NOISE, PRECISE_NOISE = 0.1, 0.01  # of the standard deviation
NEAR_NOISE = 1.5  # an error over the noise
NONLINEAR_ERROR = 0.7  # over that of the best linear forecast
DRIVEN_ERROR = 0.9  # over that of the best forecast without the covariates

# Noisy chaos that is to be forecast far beyond where any model can.
CHAOTIC_GAIN, FAR_PERIODS, VERY_FAR_PERIODS, FAR_SKILFUL_SPANS = 2, 8, 25, 4
SKILFUL_SHARE = 0.1  # of the variance, which some candidate explains at a lead that counts as skilful

# Variation. A parent's chance falls by a factor of e for this loss in log score, and for this rank in its family.
PARENT_SCALES_FOR_ERROR, PARENT_SCALES_FOR_VALID_TIME = (0.06, 6), (0.25, 4)
HOPELESS_LAG = 3.0  # no variation makes up such a factor in score
IDLE_ROUNDS = 3  # that find nothing new to try, after which the search ends
# The default search is less patient, since variation seldom gains more than a few percent. A round that gains less than
# the first factor is idle. It varies only a model within the second of the best, and gives it just one idle round
# unless it leads the linear models by the third. A larger budget buys more patience.
ROUND_GAIN, NEAR_LAG, CLEAR_LEAD = 1.02, 1.1, 1.1

# The median of the candidates that stay valid for longest.
MEDIAN_SIZES, CLOSE_VALID_TIME = (1, 3, 5, 9, 15), 0.75
GROUP_BONUS = 0.06  # a power of its size: the best candidate was partly lucky on these origins, and a group less so
MEDIAN_MARGIN = 1.1  # by which it must outlast the blend with the least error, on noisy data

# Stacking by greedy selection.
BLOCKS, PICKS, MAX_MEMBERS, MAX_CANDIDATES, LEAST_WEIGHT = 8, 12, 24, 140, 0.005
MEMBERS_FOR_MANY = 4  # each member of a field's blend costs seconds to refit and to calibrate
BLOCK_LEVELLING = 0.6  # the power of its own error by which a block is divided, so that a turbulent one cannot decide
POOLED_SHARE = 0.3  # each band of leads borrows so much from all, so that a few leads do not choose alone

# Bagging. Each bag offers a random share of the candidates, and always one of the leaders.
BAGS_A_BLOCK, BAG_SHARE, LEADER_MARGIN = 3, 0.55, 1.03

# A hedge was not picked from many, so luck has not flattered it, and it gains most from more data.
HEDGE_SHARE, HEDGE_REACH = 0.5, 0.15  # its most weight in the blend, and the lag in log error that divides that by e
HEDGE_CYCLES, HEDGE_BASELINE_SHARE = 5, 0.8  # the seasons that it needs to share the baseline's weight, and its most

# The evidence that a blend needs to replace the baseline. Gains are logs of ratios of squared errors.
LEAST_GAIN, SURE_GAIN = 0.02, 0.2  # a blend starts to count at the least, and is sure that much further on
COMMITTEE_GAIN = 0.4  # the least over state-space models, which gain most from the refit and alone extrapolate
LINEAR_GAIN = 0.2  # and over a linear model with covariates: in a free run, one drift of a sensor lasts for many leads
# The best of many models gains this much by luck, divided by the number of independent errors. On a drifting series it
# gains more, since the inner folds train on both sides of what they forecast.
LUCK, DRIFTING_LUCK = 6.0, 10.5
WORTH_ROWS = 500  # of errors, which show how many independent channels share that luck
CYCLES_HANDICAP = 1.5  # over their number: a mean cycle is tested on the few before an origin, and will have them all
LIKELY_SHARE = 0.6  # the most weight for a blend whose gain may hang on one block
REFERENCE_MARGIN = 1.25  # the reference was chosen on all the data, so another baseline needs so much less error
BRIEF_MARGIN = 1.6  # and so much less on a brief record, whose few errors say little
