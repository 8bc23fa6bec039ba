"""Log loss, the Brier score and AUC, against their definitions on single trials."""

import numpy as np
import pytest
from scipy import stats

from regsel_desktop.engine.chances import auc, brier, log_loss


def test_shares_of_trials_score_as_their_single_trials_do():
    random = np.random.default_rng(1)
    chances = random.choice([0.1, 0.3, 0.5, 0.8], 30)
    trials = random.integers(1, 6, 30)
    events = random.binomial(trials, chances)
    y = np.concatenate([np.arange(count) < hits for count, hits in zip(trials, events, strict=True)])
    p = np.repeat(chances, trials)

    grouped = (events / trials, chances, trials.astype(float))
    assert log_loss(*grouped) == pytest.approx(-stats.bernoulli.logpmf(y, p).mean())
    assert brier(*grouped) == pytest.approx(np.mean((y - p) ** 2))
    assert auc(*grouped) == pytest.approx(stats.mannwhitneyu(p[y], p[~y]).statistic / (y.sum() * (~y).sum()))


def test_one_outcome_alone_has_no_auc():
    assert np.isnan(auc(np.zeros(3), np.array([0.1, 0.2, 0.3]), np.ones(3)))
