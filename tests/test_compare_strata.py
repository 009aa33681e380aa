import io
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import hetbias as hb


@pytest.fixture
def two_variances(rng):
    """The same effect of 1 in two strata, whose people have σ of 0.5 and 2.5."""
    person = np.arange(12_000) // 4
    g, x = person % 2, np.arange(12_000) % 2
    effect = np.where(g, 2.5, 0.5) * rng.normal(size=3000)[person]
    y = (rng.logistic(size=12_000) < x - 0.5 + effect) * 1
    return pd.DataFrame({"id": person, "g": g, "x": x, "y": y})


def test_unequal_variances_change_the_marginal_effect_and_not_the_conditional(two_variances):
    s = hb.compare_strata("y ~ x", two_variances, by="g", groups="id")
    alone = [hb.fit("y ~ x", rows, "id") for _, rows in two_variances.groupby("g")]
    assert [fit.sigma.id for fit in s.fits.values()] == approx([fit.sigma.id for fit in alone])
    found = s.differences("x").loc[1]
    assert found.estimate.conditional == approx(alone[1].params.x - alone[0].params.x)
    assert found.se.conditional == approx(np.hypot(alone[1].bse.x, alone[0].bse.x))
    effects = pd.concat(fit.marginal_effects() for fit in alone)
    assert found.estimate.marginal == approx(np.log(effects.odds_ratio).diff().iloc[1])
    assert found.estimate.risk_difference == approx(effects.risk_difference.diff().iloc[1])
    assert found.lower.conditional < 0 < found.upper.conditional
    assert found.upper.marginal < 0
    assert "cannot be told" not in str(s.summary())


def test_without_groups_the_differences_are_those_of_an_interaction(two_variances):
    found = hb.compare_strata("y ~ x", two_variances, by="g").differences("x").loc[1]
    logit = smf.logit("y ~ x * g", two_variances).fit(disp=False, tol=1e-12)
    linear = smf.ols("y ~ x * g", two_variances).fit(cov_type="HC0")
    for measure, fit in ("conditional", logit), ("marginal", logit), ("risk_difference", linear):
        expected = [fit.params["x:g"], fit.bse["x:g"], *fit.conf_int().loc["x:g"]]
        assert found.loc[measure].iloc[:4].tolist() == approx(expected, rel=1e-5)
        assert found.p_value[measure] == approx(fit.pvalues["x:g"], rel=1e-3)


def test_the_explaining_variances_make_the_conditional_odds_ratios_equal(two_variances):
    s = hb.compare_strata("y ~ x", two_variances, by="g")
    risks = two_variances.groupby(["g", "x"]).y.mean()
    table = s.explaining_variances("x", [0, 0.25]).loc[1]
    assert table.stronger.tolist() == [0, 0]
    for variance, row in table.iterrows():
        assert hb.conditional(*risks[0], variance).beta == approx(row.conditional)
        assert hb.conditional(*risks[1], row.matching_variance).beta == approx(row.conditional)
    assert table.matching_variance[0.25] == approx(2.5**2, rel=0.4)
    assert "cannot be told from a difference in" in " ".join(str(s.summary()).split())


def test_with_a_covariate_each_row_is_converted(two_variances, rng):
    rows = two_variances.assign(z=rng.normal(size=12_000) + two_variances.y)
    s = hb.compare_strata("y ~ x + z", rows, by="g")
    row = s.explaining_variances(variance=1).iloc[0]
    for g, variance in (0, 1), (1, row.matching_variance):
        risks = (s.fits[g].predict(rows[rows.g == g].assign(x=x)) for x in (0, 1))
        assert hb.conditional(*risks, variance).beta.mean() == approx(row.conditional, rel=1e-3)


def test_no_variance_explains_a_reversal(two_variances):
    rows = two_variances.assign(x=two_variances.x ^ two_variances.g)
    s = hb.compare_strata("y ~ x", rows, by="g")
    assert np.isinf(s.explaining_variances().matching_variance).all()
    assert "never reverses" in " ".join(str(s.summary()).split())


def test_strata_within_the_same_clusters_allow_for_their_correlation(rng):
    site = np.arange(12_000) // 200
    rows = pd.DataFrame({"site": site, "x": site % 2, "sex": np.resize(["F", "M"], 12_000)})
    rows["y"] = rng.logistic(size=12_000) < rows.x + rng.normal(size=60)[site]

    def difference(rows):
        return hb.compare_strata("y ~ x", rows, "sex", "site").differences()

    left_out = [difference(rows[site != i]).estimate for i in range(60)]
    found = difference(rows)
    assert found.se.to_numpy() == approx(np.sqrt(59 * np.var(left_out, axis=0)), rel=0.06)
    assert found.se.iloc[0] < hb.fit("y ~ x", rows, "site").bse.x / 2


def test_a_scaled_term_means_the_same_in_every_stratum(two_variances, rng):
    rows = two_variances.assign(v=(1 + 2 * two_variances.g) * rng.normal(size=12_000))
    scaled, raw = (hb.compare_strata(f"y ~ {term}", rows, "g") for term in ("scale(v)", "v"))
    for g in 0, 1:
        assert scaled.fits[g].params.iloc[1] == approx(raw.fits[g].params.v * rows.v.std())


def test_a_summary_without_differences_says_why(visits):
    s = hb.compare_strata("y ~ bs(dose, df=3)", visits, by="x")
    assert "not compared. The model cannot be worked out with dose" in str(s.summary("dose"))
    assert len(s.summary().tidy()) == 8


def test_rows_and_contrasts_are_accounted_for(visits):
    visits["arm"] = np.where(visits.index < 180, "early", "late")
    visits.loc[:5, "arm"], visits.loc[350:, "dose"] = None, np.nan
    s = hb.compare_strata("y ~ school + dose", visits, by="arm")
    assert (s.nobs, s.dropped) == (344, {"missing arm": 6, "missing dose": 10})
    assert [fit.dropped for fit in s.fits.values()] == [{}, {"missing dose": 10}]
    found = s.differences("school").loc["late", "conditional"]
    expected = (s.fits["late"].params - s.fits["early"].params).iloc[1:3]
    assert found.index.tolist() == ["None vs Lycée", "Primary vs Lycée"]
    assert found.estimate.tolist() == approx(expected.tolist())


@pytest.mark.parametrize(
    ("formula", "by", "message"),
    [
        ("y ~ dose + x", "x", "Take it out of the formula"),
        ("y ~ x", "dose", "from 2 to 100 values of dose"),
        ("y ~ x", "one", "the complete rows have 1"),
        ("y ~ x", "sexx", "no column 'sexx'"),
        ("y ~ x", ["x"], "name of one column"),
        ("y ~ x", "copy", "Where copy is 0: "),
        ("y ~ level", "half", "level has other levels where half is 1"),
        ("y ~ 1", "half", "no exposure"),
    ],
)
def test_strata_that_cannot_be_compared_are_refused(visits, formula, by, message):
    rows = visits.assign(one=1, copy=visits.x, half=visits.index // 180)
    rows["level"] = rows.school.where((rows.half == 0) | (rows.school != "None"), "Primary")
    with pytest.raises(hb.InputError, match=message):
        hb.compare_strata(formula, rows, by).differences()


def test_the_command_gives_the_functions_numbers(hetbias, two_variances, tmp_path):
    two_variances.to_csv(tmp_path / "a.csv")
    expected = hb.compare_strata("y ~ x", two_variances, "g", "id").differences()
    command = "compare", tmp_path / "a.csv", "y ~ x", "--by", "g", "--group", "id"
    rows = json.loads(hetbias(*command, "--json").stdout)["differences"]
    assert [row["upper"] for row in rows] == approx(expected.upper.tolist())
    tidy = pd.read_csv(io.StringIO(hetbias(*command, "--csv").stdout)).query("part == 'difference'")
    assert tidy.odds_ratio[:2].tolist() == approx(np.exp(expected.estimate[:2]).tolist())
    assert f"{np.exp(expected.estimate.iloc[1]):.2f} (" in hetbias(*command).stdout
