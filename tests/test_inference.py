"""What a fit says beyond its estimates."""

import json
from functools import partial

import brute_force
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import optimize, special, stats

import hetbias as hb

NESTED = ["practice", "patient"]


@pytest.fixture(params=[[1.5], [1, 1]], ids=["one level", "nested"])
def small(request, rng):
    """A fit, its data, and the brute-force likelihood."""
    x, y, groups = brute_force.clustered_data(rng, [4] * 24, request.param, per_cluster=3)
    names = ["outer", "inner"][: len(groups)]
    data = pd.DataFrame({"y": y, "x": x[:, 1], **dict(zip(names, groups, strict=True))})
    return (
        hb.fit("y ~ x", data, names, inference="wald"),
        data,
        partial(brute_force.loglik, x=x, y=y, groups=groups),
    )


def test_profile_limits_are_where_the_brute_force_profile_has_fallen(small):
    r, _, loglik = small
    theta, spread = np.r_[r.params, r.sigma], r.heterogeneity()
    limits = [(1, r.conf_int(method="profile").loc["x", 0]), (2, spread.upper.iloc[0])]
    for i, limit in limits:
        best = optimize.minimize(
            lambda rest, i=i, limit=limit: -loglik(np.insert(rest, i, limit)),
            np.delete(theta, i),
            tol=1e-3,
        )
        assert 2 * (r.llf + best.fun) == approx(stats.chi2.ppf(0.95, 1), abs=5e-3)


def test_robust_errors_are_the_sandwich_of_brute_force_scores(small):
    r, data, loglik = small
    theta, scores = np.r_[r.params, r.sigma], []
    for _, rows in data.groupby("outer"):
        own = {k: v[rows.index] for k, v in loglik.keywords.items() if k != "groups"}
        own["groups"] = [labels[rows.index] for labels in loglik.keywords["groups"]]
        scores.append(brute_force.gradient(partial(brute_force.loglik, **own), theta))
    influence = np.linalg.solve(brute_force.hessian(loglik, theta), np.transpose(scores))
    expected = np.sqrt((influence**2).sum(axis=1) * len(scores) / (len(scores) - 1))
    robust = hb.fit("y ~ x", data, list(r.sigma.index), inference="wald", cov_type="cluster")
    assert robust.bse.to_numpy() == approx(expected[:2], rel=2e-3)


def test_the_ordinary_fit_has_statsmodels_clustered_errors(ohio):
    ours = hb.fit("resp ~ age + smoke", ohio, "id", inference="wald").logistic
    options = {"groups": ohio.id, "use_correction": False}
    theirs = smf.logit("resp ~ age + smoke", ohio).fit(disp=0, cov_type="cluster", cov_kwds=options)
    assert ours.bse.to_numpy() == approx(theirs.bse.to_numpy() * np.sqrt(537 / 536), rel=1e-5)


def test_each_sigma_is_tested_against_the_model_without_it(visits):
    visits["id"] = visits.practice + visits.patient.astype(str)
    r = hb.fit("y ~ x", visits, NESTED)
    statistic = [2 * (r.llf - hb.fit("y ~ x", visits, kept).llf) for kept in ("id", "practice")]
    spread, variance = r.heterogeneity(), r.sigma.to_numpy() ** 2
    assert spread.p_value.to_numpy() == approx(stats.chi2.sf(statistic, 1) / 2, rel=1e-4)
    assert spread.icc.to_numpy() == approx(variance.cumsum() / (variance.sum() + np.pi**2 / 3))
    assert spread.mor.to_numpy() == approx(np.exp(np.sqrt(2 * variance) * stats.norm.ppf(0.75)))


def test_group_effects_are_posterior_means(visits):
    r = hb.fit("y ~ x", visits, NESTED)
    z = np.linspace(-7, 7, 141)
    u, v = r.sigma.practice * z[:, None], r.sigma.patient * z
    joint = {}
    for patient, rows in visits.query("practice == 'P03'").groupby("patient"):
        log_odds = r.params.Intercept + r.params.x * rows.x.iloc[0] + u + v
        joint[patient] = stats.binom.pmf(rows.y.sum(), 3, special.expit(log_odds)) * stats.norm.pdf(
            z
        )
    outer = stats.norm.pdf(z) * np.prod([each.sum(axis=1) for each in joint.values()], axis=0)
    inner = (outer / joint[4].sum(axis=1)) @ joint[4]
    for found, values, weights in [
        (r.group_effects().loc["P03"], u[:, 0], outer),
        (r.group_effects("patient").loc["P03", 4], v, inner),
    ]:
        mean = np.average(values, weights=weights)
        sd = np.sqrt(np.average((values - mean) ** 2, weights=weights))
        assert found.tolist() == approx([mean, sd], abs=1e-6)
    assert len(r.plot_groups().axes[0].lines[0].get_xdata()) == 12


def test_predictions(visits):
    r = hb.fit("y ~ dose + school", visits, NESTED)
    new = pd.DataFrame({"dose": [1, 2, None], "school": ["NONE", "Lycée", "None"]}, index=[7, 8, 9])
    log_odds = r.params.Intercept + r.params.dose * new.dose + [r.params["school[T.None]"], 0, 0]
    pd.testing.assert_series_equal(r.predict(new), special.expit(log_odds), check_names=False)
    noise = stats.norm(scale=np.hypot(*r.sigma))
    assert r.predict(new, marginal=True)[7] == approx(
        noise.expect(lambda e: special.expit(log_odds[7] + e))
    )
    pd.testing.assert_series_equal(r.predict(), r.predict(visits))
    own = r.predict(visits, group_effects=True)
    pd.testing.assert_series_equal(own, r.predict(group_effects=True))
    effect = r.group_effects().effect["P00"] + r.group_effects("patient").effect["P00", 1]
    assert special.logit(own[0]) - special.logit(r.predict()[0]) == approx(effect)
    with pytest.raises(hb.InputError, match="not in the fit: 'Tertiary'"):
        r.predict(new.assign(school="Tertiary"))


def test_marginal_effects_of_a_saturated_logistic_fit_are_the_tables_own(visits):
    effect = hb.fit("y ~ x", visits).marginal_effects().iloc[0]
    risk = visits.groupby("x").y.mean()
    assert (effect.risk0, effect.risk1) == approx(tuple(risk))
    half = 1.959964 * np.sqrt((risk * (1 - risk) / 180).sum())
    assert effect.risk_difference_upper == approx(risk[1] - risk[0] + half, rel=1e-5)
    half = 1.959964 * np.sqrt(((1 - risk) / risk / 180).sum())
    assert effect.risk_ratio_lower == approx(risk[1] / risk[0] / np.exp(half), rel=1e-5)


def test_marginal_effects_average_over_covariates_and_random_effects(rng):
    x, y, (group,) = brute_force.clustered_data(rng, [4] * 800, [1.5])
    data = pd.DataFrame({"y": y, "z": x[:, 1] + rng.normal(size=3200), "x": group % 2, "g": group})
    r = hb.fit("y ~ x * z", data, "g", inference="wald")
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)

    def log_odds_ratio(theta):
        a, b, c, d, sigma = theta
        z = data.z.to_numpy()[:, None]
        risks = [
            special.expit(a + b * x + (c + d * x) * z + sigma * nodes) @ weights for x in (0, 1)
        ]
        return np.diff(special.logit(np.mean(risks, axis=1) / weights.sum()))[0]

    theta, effect = np.r_[r.params, r.sigma], r.marginal_effects().iloc[0]
    assert np.log(effect.odds_ratio) == approx(log_odds_ratio(theta), abs=1e-7)
    slope = brute_force.gradient(log_odds_ratio, theta)
    half = 1.959964 * np.sqrt(slope @ r._fit.covariance[0] @ slope)
    assert np.log(effect.odds_ratio_upper / effect.odds_ratio) == approx(half, rel=1e-4)


def test_every_form_of_the_summary_tells_the_same_story(visits):
    r = hb.fit("y ~ x + school", visits, NESTED)
    summary, record, tidy = r.summary(), json.loads(r.to_json()), r.tidy()
    assert record["params"] == r.params.to_dict()
    assert record["reference_levels"] == {"school": "Lycée"}
    assert tidy.query("part == 'conditional'").estimate.tolist() == r.params.tolist()
    assert tidy.query("measure == 'sigma'").estimate.tolist() == r.sigma.tolist()
    low, high = np.exp(r.conf_int().loc["x"])
    for form in str(summary), summary._repr_html_():
        assert f"{np.exp(r.params.x):.2f} ({low:.2f} to {high:.2f})" in form


def test_labels_stay_text(hetbias, visits, tmp_path):
    visits["school"] = visits.school.replace("Primary", "Z<script>$x$")
    visits["=cmd"] = visits.x
    visits.to_csv(tmp_path / "visits.csv")
    html = hb.fit("y ~ school", visits).summary()._repr_html_()
    assert "<script>" not in html
    assert "&lt;script&gt;" in html
    assert ",'=cmd," in hetbias("fit", tmp_path / "visits.csv", "y ~ `=cmd`", "--csv").stdout


def test_a_term_that_cannot_be_recomputed_gives_no_wrong_answer(visits):
    centred = hb.fit("y ~ x + I(dose - dose.mean())", visits)
    assert centred.marginal_effects().variable.tolist() == ["x"]
    with pytest.raises(hb.InputError, match=r"center\(\)"):
        centred.predict(visits.head())
    pd.testing.assert_series_equal(
        hb.fit("y ~ x + center(dose)", visits).predict(visits.head()), centred.predict().head()
    )
    banded = hb.fit("y ~ C(patient // 4)", visits.query("patient < 8"))
    assert banded.marginal_effects().contrast.tolist() == ["1.0 vs 0.0"]
    with pytest.raises(hb.InputError, match="level that the model lacks"):
        banded.predict({"patient": 9})
    assert "True vs False" in str(hb.fit("y ~ I(school.isin(['None']))", visits).summary())


def test_prediction_reads_new_rows_as_the_fit_read_its_own(visits, tmp_path):
    visits = visits.assign(practice=visits.practice.str[1:], code=np.resize(["01", "02"], 360))
    visits.assign(dose=visits.dose.abs().map("{:.3f}".format)).to_csv(tmp_path / "a.csv", sep=";")
    r = hb.fit("y ~ dose + C(code)", tmp_path / "a.csv", "practice", offset=0.5, decimal=".")
    for new in tmp_path / "a.csv", pd.read_csv(tmp_path / "a.csv", sep=";"):
        assert r.predict(new, group_effects=True).to_numpy() == approx(
            r.predict(group_effects=True).to_numpy()
        )
