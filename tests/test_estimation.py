from functools import partial

import brute_force
import numpy as np
import pytest
import statsmodels.api as sm

from hetbias.arrays import padded_slabs
from hetbias.estimation.models import fit_logistic, fit_mixed
from hetbias.estimation.quadrature import Hermite
from hetbias.estimation.sample import Sample


def logistic(x, y):
    return fit_logistic(Sample(x, y.reshape(len(x), -1), np.ones(len(x)), np.zeros(len(x))))


def test_logistic_matches_statsmodels(rng):
    x = sm.add_constant(rng.normal(size=(400, 3)))
    y = rng.logistic(size=400) < x @ [-1, 1, 0.5, 0]
    ours, theirs = logistic(x, y), sm.Logit(y, x).fit(disp=False, tol=1e-12)
    np.testing.assert_allclose(ours.estimate[:, 0], theirs.params, atol=1e-9)
    np.testing.assert_allclose(ours.covariance[0], theirs.cov_params(), atol=1e-6)
    assert ours.loglik[0] == pytest.approx(theirs.llf, abs=1e-9)


@pytest.mark.parametrize(
    ("sizes", "sigmas"),
    [
        ([2] * 150, [1]),
        ([1, 2, 3, 5] * 40, [8]),
        ([4] * 80, [4]),
        ([1, 10, 100, 5000] * 4, [0]),
        ([1, 10, 100, 5000] * 4, [2]),
        ([5000] * 12, [8]),
        ([2, 3] * 24, [1, 1]),
        ([1, 4] * 20, [0, 3]),
        ([3] * 40, [3, 0]),
        ([2, 6] * 12, [4, 4]),
        ([1, 20, 5000, 300] * 3, [0.5, 0.5]),
    ],
)
def test_the_estimate_maximises_the_brute_force_likelihood(rng, sizes, sigmas):
    x, y, groups = brute_force.clustered_data(rng, sizes, sigmas)
    fit = fit_mixed(logistic(x, y), groups)
    theta, truth = fit.estimate[:, 0], partial(brute_force.loglik, x=x, y=y, groups=groups)
    assert fit.loglik[0] == pytest.approx(truth(theta), abs=1e-5)
    remaining_step = fit.covariance[0] @ brute_force.gradient(truth, theta)
    assert np.abs(remaining_step).max() < 2e-5


@pytest.mark.parametrize("sigmas", [[1.5], [0], [1, 1.5], [1.5, 0], [0, 1.5]])
def test_the_covariance_inverts_the_brute_force_hessian(rng, sigmas):
    x, y, groups = brute_force.clustered_data(rng, [2, 5] * 12, sigmas)
    fit = fit_mixed(logistic(x, y), groups)
    truth = partial(brute_force.loglik, x=x, y=y, groups=groups)
    expected = brute_force.hessian(truth, fit.estimate[:, 0])
    np.testing.assert_allclose(-np.linalg.inv(fit.covariance[0]), expected, rtol=1e-3, atol=3e-3)


@pytest.mark.parametrize("levels", [1, 2])
def test_a_batch_gives_what_each_data_set_gives_alone(rng, levels):
    drawn = [brute_force.clustered_data(rng, [2, 3, 30] * 12, [s, 1 - s]) for s in (0, 0.5, 1) * 3]
    (x, _, groups), y = drawn[0], np.column_stack([y for _, y, _ in drawn])
    y[:, 4] = False  # no estimate exists, and its neighbours must not notice
    together = fit_mixed(logistic(x, y), groups[-levels:])
    alone = [fit_mixed(logistic(x, column), groups[-levels:]).estimate for column in y.T]
    np.testing.assert_allclose(together.estimate, np.hstack(alone), atol=1e-6)
    assert together.converged.tolist() == [i != 4 for i in range(9)]


def test_one_huge_average_group_does_not_hide_the_spread_of_the_rest(rng):
    x, y, (unit,) = brute_force.clustered_data(rng, [5000] + [4] * 60, [2], intercept=0)
    y[:5000] = rng.logistic(size=5000) < 0.8 * x[:5000, 1]
    start = logistic(x, y)
    fit = fit_mixed(start, [unit])
    assert fit.loglik[0] > start.loglik[0] + 5


@pytest.mark.parametrize("sigmas", [(2, 5), (1, 1)])
def test_two_levels_never_fit_worse_than_one_when_clusters_differ_greatly_in_size(rng, sigmas):
    # With one small cluster and one large, the likelihood often has two peaks.
    unit = np.repeat(np.arange(62), 6)
    groups, x = [(unit >= 2).astype(int), unit], np.column_stack([unit**0, np.arange(372) % 2])
    effects = sum(s * rng.normal(size=(62, 200))[g] for s, g in zip(sigmas, groups, strict=True))
    start = logistic(x, rng.logistic(size=effects.shape) < effects)
    gain = fit_mixed(start, groups).loglik - fit_mixed(start, [unit]).loglik
    assert np.nanmin(gain) > -1e-5
    assert (gain > 1).any()


def test_a_model_with_many_terms_maximises_the_brute_force_likelihood(rng):
    x, y, groups = brute_force.clustered_data(rng, [3, 5] * 30, [1, 1], per_cluster=6)
    x = np.column_stack([x, rng.normal(size=(len(x), 12))])
    fit = fit_mixed(logistic(x, y), groups)
    theta, truth = fit.estimate[:, 0], partial(brute_force.loglik, x=x, y=y, groups=groups)
    assert np.abs(fit.covariance[0] @ brute_force.gradient(truth, theta)).max() < 2e-5


@pytest.mark.parametrize("levels", [1, 2])
def test_the_gradient_is_right_far_from_the_peak_with_or_without_the_hessian(rng, levels):
    x, y, groups = brute_force.clustered_data(rng, [1, 2, 6, 40] * 4, [1, 1][:levels])
    fit, theta = fit_mixed(logistic(x, y), groups), np.array([2, -1, 2.5, 0.4][: 2 + levels])
    expected = brute_force.gradient(partial(brute_force.loglik, x=x, y=y, groups=groups), theta)
    for hessian in True, False:
        at = fit.evaluate(
            np.linalg.solve(fit.basis, theta)[:, None], fit.converged, hessian=hessian
        )
        np.testing.assert_allclose(at.gradient[:, 0], expected @ fit.basis, atol=1e-5)


def test_sigma_running_to_infinity_fails(rng):
    unit = np.repeat(np.arange(30), 3)
    assert not fit_mixed(logistic(np.ones((90, 1)), unit % 2), [unit]).converged[0]


def test_many_fixed_nodes_agree_with_the_fitted_window_and_few_do_not(rng):
    x, y, groups = brute_force.clustered_data(rng, [40] * 20, [1])
    start = logistic(x, y)
    exact = fit_mixed(start, groups).estimate
    assert np.abs(fit_mixed(start, groups, Hermite(250)).estimate - exact).max() < 1e-4
    assert np.abs(fit_mixed(start, groups, Hermite(4)).estimate - exact).max() > 1e-2


@pytest.mark.parametrize("overhead", [50, 10**9])
def test_batches_hold_every_item_once_and_respect_the_limit(rng, overhead):
    size = rng.integers(1, 500, 1000)
    batches = list(padded_slabs(size, 2, overhead, limit=4000))
    assert sorted(np.concatenate(batches)) == list(range(1000))
    assert max(2 * size[batch].max() * len(batch) for batch in batches) <= 4000
    assert max(size[batch].max() / size[batch].min() for batch in batches) < 5


def test_the_likelihood_stays_right_at_the_huge_sigmas_that_a_profile_visits(rng):
    x, y, groups = brute_force.clustered_data(rng, [2, 3] * 9, [1, 1], per_cluster=3)
    fit = fit_mixed(logistic(x, y), groups)
    theta = np.array([0.5, 0.5, 26, 42])
    found = fit.evaluate(np.linalg.solve(fit.basis, theta)[:, None], fit.converged, hessian=False)
    assert found.loglik[0] == pytest.approx(brute_force.loglik(theta, x, y, groups), abs=1e-5)
