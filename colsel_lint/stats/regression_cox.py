"""Cox's partial likelihood, with strata, Efron's method for ties, and the case weights of R's `coxph`.

Efron's method (1977) takes the d events of one time in turn. At turn k, counted from 0, each of those d rows has left
the risk set by the fraction k / d. See Therneau and Grambsch (2000), Modeling Survival Data, section 3.3.
"""

from collections.abc import Iterator

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.regression_families import Likelihood, bounded_exp, weighted_gram


class RiskSets:
    """Who is at risk at each event time. The event times are numbered by stratum, and within it by time.

    An array "by time" has the event times on its last axis, and an array "by row" has the rows there.
    """

    def __init__(self, time: Floats, event: Mask, weights: Floats, strata: Indices | None) -> None:
        self._weights, self._event = weights, event
        strata = np.zeros(len(time), np.intp) if strata is None else strata
        keys = strata * len(time) + np.unique(time, return_inverse=True)[1]
        event_keys, ties = np.unique(keys[event], return_counts=True)
        stratum_of_time = event_keys // len(time)
        self._times = len(event_keys)

        # A row is at risk from the first event time of its stratum to `_last_time`. If it leaves before that first
        # time, it gets one further number, whose sums are ignored.
        last_time = np.searchsorted(event_keys, keys, side="right") - 1
        is_ever_at_risk = np.append(stratum_of_time, -1)[last_time] == strata
        self._last_time = np.where(is_ever_at_risk, last_time, self._times)
        self._exit = self._last_time + event * (self._times + 1)  # one code for the last time and how the row left

        self._strata = list(_strata_by_length(stratum_of_time))

        self._time_of_turn = np.repeat(np.arange(self._times), ties)
        turn = np.arange(len(self._time_of_turn)) - (ties.cumsum() - ties)[self._time_of_turn]
        self._fraction = turn / ties[self._time_of_turn]
        self._event_weights = np.bincount(self._last_time[event], weights[event], self._times)
        self._turn_weights = (self._event_weights / ties)[self._time_of_turn]

    def likelihood(self, predictor: Floats) -> Likelihood:
        relative_risk = bounded_exp(predictor - predictor.max())
        risk = self._weights * relative_risk
        (at_risk,), (tied,) = self._sums_by_time(risk, np.ones((len(risk), 1)))
        denominators = at_risk[self._time_of_turn] - self._fraction * tied[self._time_of_turn]
        increments = self._turn_weights / denominators  # of the baseline hazard, at each turn
        hazard, hazard_by_fraction = self._moments(increments, 2)
        observed = self._weights * self._event
        expected = risk * self._accumulate(hazard, hazard_by_fraction)

        # At a turn with the fraction f, the risk set's mean of x is (sum at risk - f * sum of the tied) / denominator.
        # So sums over the turns of one time need only these three moments of f.
        zeroth, first, second = self._moments(increments / denominators, 3)

        def weigh(x: Floats) -> Floats:
            sums, tied_sums = self._sums_by_time(risk, x)
            means = self._accumulate(zeroth * sums - first * tied_sums, first * sums - second * tied_sums)
            return np.asarray(expected[:, None] * x - (risk * means).T)

        def information(x: Floats) -> Floats:
            sums, tied_sums = self._sums_by_time(risk, x)
            of_means = (zeroth * sums - first * tied_sums) @ sums.T - (first * sums - second * tied_sums) @ tied_sums.T
            return np.asarray(weighted_gram(x, np.maximum(expected, 0)) - of_means)

        def row_scores(x: Floats) -> Floats:
            sums, tied_sums = self._sums_by_time(risk, x)
            means = (hazard * sums - hazard_by_fraction * tied_sums) / self._event_weights
            events = np.flatnonzero(self._event)
            scores = -weigh(x)
            scores[events] += observed[events, None] * (x[events] - means.T[self._last_time[events]])
            return scores

        log_likelihood = observed @ np.log(relative_risk) - self._turn_weights @ np.log(denominators)
        return Likelihood(-2 * float(log_likelihood), observed - expected, weigh, information, row_scores)

    def _sums_by_time(self, risk: Floats, x: Floats) -> tuple[Floats, Floats]:
        """The sums of `risk` times each column: over the rows at risk, and over the rows that have their event then."""
        sums = np.empty((x.shape[1], 2 * (self._times + 1)))
        for position, column in enumerate(x.T):
            sums[position] = np.bincount(self._exit, risk * column, sums.shape[1])
        censored, tied = sums[:, : self._times], sums[:, self._times + 1 : -1]
        at_risk = censored + tied
        for times in self._strata:
            at_risk[:, times] = at_risk[:, times][..., ::-1].cumsum(axis=-1)[..., ::-1]
        return at_risk, tied

    def _moments(self, by_turn: Floats, count: int) -> list[Floats]:
        """For each event time, the sum over its turns of these values times each power of the fraction."""
        terms = (by_turn * self._fraction**power for power in range(count))
        return [np.asarray(np.bincount(self._time_of_turn, own, self._times), np.float64) for own in terms]

    def _accumulate(self, by_time: Floats, missed_by_tied: Floats) -> Floats:
        """For each row, the sum over the times at which it is at risk. A tied row misses part of its own time."""
        totals = np.zeros((*by_time.shape[:-1], 2 * (self._times + 1)))
        for_censored = totals[..., : self._times]
        for_censored[:] = by_time
        for times in self._strata:
            for_censored[..., times] = by_time[..., times].cumsum(axis=-1)
        totals[..., self._times + 1 : -1] = for_censored - missed_by_tied
        return np.asarray(totals.take(self._exit, axis=-1))


def _strata_by_length(stratum_of_time: Indices) -> Iterator[Indices | slice]:
    """Indexes the event times of all the strata that have equally many, as (strata, times).

    Thousands of matched sets then take a few cumulative sums, and not one each.
    """
    _, starts, lengths = np.unique(stratum_of_time, return_index=True, return_counts=True)
    for length in np.unique(lengths[lengths > 1]):
        own = starts[lengths == length]
        yield slice(own[0], own[0] + length) if len(own) == 1 else own[:, None] + np.arange(length)
