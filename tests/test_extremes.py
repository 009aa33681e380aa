"""Huge counts and extreme rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, special, stats

import hetbias as hb


def normal_model(rows, groups):
    """With huge counts, the observed log odds follow a linear mixed model. This is its profile."""
    x = np.column_stack([np.ones(len(rows)), rows.x])
    log_odds, noise = special.logit(rows.y / rows.n), 1 / rows.y + 1 / (rows.n - rows.y)
    shared = np.array([np.equal.outer(*[rows[name].to_numpy()] * 2) for name in groups])

    def at(sigmas):
        root = np.linalg.cholesky(np.diag(noise) + np.tensordot(np.square(sigmas), shared, 1))
        white, outcome = np.linalg.solve(root, x), np.linalg.solve(root, log_odds)
        beta, (squares,), *_ = np.linalg.lstsq(white, outcome)
        se = np.sqrt(np.linalg.inv(white.T @ white).diagonal())
        return 2 * np.log(root.diagonal()).sum() + squares, beta, se

    return at


@pytest.mark.parametrize("trials", [3 * 10**7, 10**9])
@pytest.mark.parametrize("sigmas", [[1], [0], [0.7, 0.5], [0.7, 0], [0, 0]], ids=str)
def test_huge_counts_give_the_linear_mixed_model(rng, trials, sigmas):
    groups, inner = ["outer", "inner"][: len(sigmas)], np.arange(10 * len(sigmas) ** 2)
    rows = pd.DataFrame({"outer": inner % 10, "inner": inner, "x": inner % 2, "n": trials})
    effects = sum(s * rng.normal(size=40)[rows[g]] for s, g in zip(sigmas, groups, strict=True))
    rows["y"] = rng.binomial(trials, special.expit(0.5 * rows.x - 0.3 + effects))
    r, exact = (
        hb.fit("y ~ x", rows, groups, trials="n", inference="wald"),
        normal_model(rows, groups),
    )

    def least(deviance, start):
        options = {"xatol": 1e-9, "fatol": 1e-7}
        return optimize.minimize(deviance, start + 1e-5, method="Nelder-Mead", options=options)

    deviance, beta, se = exact(least(lambda s: exact(s)[0], r.sigma.to_numpy()).x)
    assert ((r.params - beta) / se).abs().max() < 0.01
    assert r.bse.to_numpy() == approx(se, rel=0.01)
    upper = r.heterogeneity().upper.outer
    at_limit = least(lambda s: exact([upper, *s][: len(groups)])[0], r.sigma.to_numpy()[-1:])
    assert at_limit.fun - deviance == approx(stats.chi2.ppf(0.95, 1), abs=0.05)


def test_counts_past_the_limit_are_refused():
    rows = {"y": [4e8, 5e8, 7e8], "g": range(3)}
    with pytest.raises(hb.InputError, match="has 2,000,000,000 trials; the limit is 1,000,000,000"):
        hb.fit("y ~ 1", rows, "g", trials=2e9)


@pytest.mark.parametrize("groups", [None, "practice", ["practice", "patient"]])
@pytest.mark.parametrize("doses", [[-9_999_999], [-1e7, -1e14]])
def test_a_row_that_is_predicted_perfectly_changes_nothing(visits, groups, doses):
    extreme = visits.index[visits.y == 1][: len(doses)]
    without = hb.fit("y ~ x + dose", visits.drop(extreme), groups)
    visits.loc[extreme, "dose"] = doses
    r = hb.fit("y ~ x + dose", visits, groups)
    assert r.llf == approx(without.llf, abs=1e-5)
    assert np.r_[r.params, r.bse] == approx(np.r_[without.params, without.bse], rel=1e-3)


def test_an_extreme_row_does_not_hide_real_separation(visits):
    visits["z"] = visits.y * (visits.index < 30)
    visits.loc[visits.index[visits.y == 1][-1], "dose"] = -9_999_999
    with pytest.raises(hb.InputError, match="separated by z"):
        hb.fit("y ~ dose + z", visits, "practice")
