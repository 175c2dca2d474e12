"""What a detector that knew the simulator's true parameters would catch in two hours.

It knows the rate, both spreads, the size of a surge, and that one begins on the hour. Where
threads last, it also knows each thread's own lean. It tests the exact likelihood ratio of the
last two hours, which by the Neyman-Pearson lemma is the most powerful test of them.
"""

import numpy as np
from scipy.special import betaln, logsumexp, xlog1py, xlogy

from tests.alerts.simulation import SURGE_LIFT, Traffic

HOURS_A_MONTH = 30 * 24
NODES = 15


def best_caught(traffic: Traffic, false_a_month: float, months: int, seed: list[int]) -> float:
    """The share of surges caught, with its threshold set for so many false alerts."""
    rng = np.random.default_rng(seed)
    calm = two_hour_ratios(traffic, rng, 30 * months, surging=False)
    # Hours in a row make one alert, so only the highest of them is counted.
    peaks = calm[1:-1][(calm[1:-1] > calm[:-2]) & (calm[1:-1] >= calm[2:])]
    threshold = np.sort(peaks)[-1 - round(false_a_month * months)]
    return float(np.mean(two_hour_ratios(traffic, rng, 200, surging=True) > threshold))


def two_hour_ratios(
    traffic: Traffic, rng: np.random.Generator, days: int, surging: bool
) -> np.ndarray:
    lift = SURGE_LIFT if surging else 1
    if traffic.thread_hours == 1:
        expected, rate, lean = traffic.draw_hours(rng, days, rate_by_hour=lift)
    else:
        # The threads were there before the surge, and so have the leans of a calm hour.
        expected, rate, lean = traffic.draw_hours(rng, days)
        rate = np.minimum(rate * lift, 1)
    posts = rng.poisson(expected)
    hour = traffic, posts, rng.binomial(posts, rate), lean
    ratio = log_likelihood(*hour, SURGE_LIFT) - log_likelihood(*hour, 1)
    return ratio[1:] + ratio[:-1]


def log_likelihood(
    traffic: Traffic, posts: np.ndarray, hate: np.ndarray, lean: np.ndarray, lift: float
) -> np.ndarray:
    """Of each hour, with its lognormal drift integrated out by Gauss-Hermite quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(NODES)
    drifts = np.exp(traffic.sigma * nodes - traffic.sigma**2 / 2)
    precision, given = 1 / traffic.correlation - 1, []
    for rate in np.minimum(traffic.rate * lift * drifts, 0.95):
        if traffic.thread_hours == 1:
            a, b = rate * precision, (1 - rate) * precision
            threads = betaln(a + hate, b + posts - hate) - betaln(a, b)
        else:
            own = np.minimum(rate * lean, 1 - 1e-9)
            threads = xlogy(hate, own) + xlog1py(posts - hate, -own)
        given.append(threads.sum(axis=1))
    return logsumexp(given, axis=0, b=weights[:, None])
