"""The theory behind the chapters that go beyond the papers, and the designs that they use."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, special, stats

import hetbias as hb
from hetbias.regression.limit import logistic_limit
from hetbias.theory.clustered import bias_terms
from hetbias.theory.shapes import SHAPES
from hetbias.theory.shortcuts import shortcuts


@pytest.mark.parametrize("name", SHAPES)
def test_draws_are_standardised_and_average_to_the_exact_risk(rng, name):
    z = SHAPES[name].draw(rng, (1000, 1000))
    assert (z.mean(), z.var()) == approx((0, 1), abs=0.015)
    b = hb.bias(0.1, 0.6, 2, shape=name, variance_ratio=3)
    risks = [special.expit(special.logit(p) + v**0.5 * z).mean() for p, v in ((0.1, 2), (0.6, 6))]
    assert (b.risk0, b.risk1) == approx(risks, abs=0.002)


def test_shapes_are_what_they_are_called(rng):
    draws = {name: shape.draw(rng, (1, 100_000))[0] for name, shape in SHAPES.items()}
    assert stats.skew(draws["skewed"]) > 1
    assert stats.kurtosis(draws["heavy-tailed"]) > 5
    assert set(draws["two-point"]) == {-1, 1}
    assert np.mean(abs(draws["bimodal"]) < 0.1) < np.mean(abs(draws["bimodal"] - 0.9) < 0.1) / 2


def test_two_point_bias_in_closed_form():
    risks = special.expit(special.logit([[0.2], [0.7]]) + np.array([-3, 3])).mean(axis=1)
    assert hb.bias(0.2, 0.7, 9, shape="two-point").marginal_beta == approx(
        np.ptp(special.logit(risks))
    )


@pytest.mark.parametrize("level", ["variance1", "variance2"])
@pytest.mark.parametrize(
    "change", [{"shape": "skewed"}, {"shape": "two-point"}, {"variance_ratio": 3}]
)
def test_simulation_finds_the_exact_marginal_effect(level, change):
    design = hb.Design(-1, 2, clusters=4000, individuals=2, repeats=1, **{level: 3}, **change)
    beta = hb.simulate(design, "logistic", reps=200).summary().iloc[1]
    exact = hb.bias(hb.expit(-1), hb.expit(1), 3, **change).exact
    assert abs(beta.bias - exact) < 4 * beta.bias_mcse
    assert abs(exact - hb.bias(hb.expit(-1), hb.expit(1), 3).exact) > 4 * beta.bias_mcse


def test_unequal_shares_and_cluster_sizes():
    design = hb.Design(clusters=4, individuals=[10, 30], share=0.3, variance1=1)
    study = hb.simulate(design, ["nested"], reps=3)
    by_cluster = study.data().groupby("cluster")
    assert by_cluster.individual.nunique().tolist() == [10, 10, 30, 30]
    assert by_cluster.x.mean().tolist() == approx([0.3] * 4)
    refitted = hb.fit("y ~ x", study.data(rep=2), ["cluster", "individual"])
    assert study.estimates(0, "nested", "beta")[0][2] == approx(refitted.params.x, abs=1e-6)


def test_the_robust_model_has_statsmodels_errors():
    study = hb.simulate(hb.Design(variance2=1, exposure="cluster"), "robust", reps=3)
    rows = study.data(rep=2)
    options = {"groups": rows.cluster, "use_correction": False}
    theirs = sm.Logit(rows.y, sm.add_constant(rows.x)).fit(
        disp=0, cov_type="cluster", cov_kwds=options
    )
    assert study.estimates(0, "robust", "beta")[1][2] == approx(
        theirs.bse.x * (12 / 11) ** 0.5, rel=1e-5
    )


def test_the_firth_model_maximises_the_penalised_likelihood():
    study = hb.simulate(hb.Design(-3, 2, 1, 20, 1), ["firth", "logistic"], reps=20)
    assert study.summary().groupby("model").failed.max().gt(0).to_dict() == {
        "firth": False,
        "logistic": True,
    }
    rows = study.data(rep=0)
    model = sm.Logit(rows.y, sm.add_constant(rows.x))

    def penalised(beta):
        return -model.loglike(beta) - np.linalg.slogdet(-model.hessian(beta))[1] / 2

    best = optimize.minimize(penalised, [0, 0], jac="3-point", tol=1e-8).x
    assert study.estimates(0, "firth", "beta")[0][0] == approx(best[1], abs=1e-5)


def test_the_boundary_test_has_about_its_nominal_size():
    sigma = hb.simulate(hb.Design(0, 1, 1, 1000, 4), "level1", reps=2000).summary().iloc[2]
    assert abs(sigma.power - 0.05) < 3 * sigma.power_mcse


def test_the_extra_term_matches_the_exact_distribution_of_many_clusters():
    clusters, size, z = 200, 5, np.linspace(-8, 8, 201)

    def mean_log_odds(p):
        risk = special.expit(special.logit(p) + 2**0.5 * z)
        one = np.average(
            stats.binom.pmf(np.arange(size + 1)[:, None], size, risk), 1, stats.norm.pdf(z)
        )
        total = np.polynomial.polynomial.polypow(one, clusters, maxpower=clusters)[1:-1]
        return total @ special.logit(np.arange(1, clusters * size) / (clusters * size))

    terms, b = bias_terms(0.1, 0.8, 2, clusters, size), hb.bias(0.1, 0.8, 2)
    small_sample = mean_log_odds(0.8) - mean_log_odds(0.1) - b.marginal_beta
    assert terms.independent + terms.correlated == approx(small_sample, rel=0.01)


def test_the_limit_with_an_omitted_covariate_matches_a_fit_to_the_whole_population():
    covariance, beta = np.array([[1, 0.4, 0.5], [0.4, 2, -0.3], [0.5, -0.3, 1.5]]), [0.7, -0.4, 1.2]
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    x = np.reshape(np.meshgrid(nodes, nodes, nodes), (3, -1)).T @ np.linalg.cholesky(covariance).T
    weight = np.prod(np.meshgrid(weights, weights, weights), axis=0).ravel()
    risk, kept = special.expit(-1 + x @ beta), sm.add_constant(x[:, :2])
    theirs = sm.GLM(risk, kept, sm.families.Binomial(), var_weights=weight).fit()
    limit = logistic_limit(-1, beta, covariance, kept=[0, 1])
    assert limit.estimate == approx(theirs.params[1:], abs=1e-5)
    linear = sm.WLS(x @ beta, kept, weight).fit()
    assert limit.beta + limit.confounding == approx(linear.params[1:])


def test_shortcuts():
    b = hb.bias(0.3, 0.3001, 1)
    rules = shortcuts(b)
    assert 1 + rules["constant factor"] / b.beta == approx(1.346**-0.5, abs=1e-4)  # as published
    assert 1 + rules["latent variance"] / b.beta == approx((1 + 3 / np.pi**2) ** -0.5)
    assert rules["one minus correlation"] == approx(b.exact, rel=1e-3)


def test_the_zip_plot_marks_the_share_that_misses():
    study = hb.simulate(hb.Design(variance1=1), ["logistic"], reps=100)
    covers, misses = (len(lines.get_segments()) for lines in hb.plot_zip(study).axes[0].collections)
    assert (covers + misses, misses) == (100, round(100 * study.summary().reject[1]))
    assert hb.plot_lollipop(study).axes[0].lines[0].get_xdata() == study.summary().bias[1]
