import io
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import special, stats

import hetbias as hb

PARTS = ["confounding", "rescaling"]
ERRORS = ["confounding_se", "rescaling_se"]


@pytest.fixture
def cohort(rng):
    """Age confounds x, dose and site. Frailty confounds nothing."""
    age, frailty = rng.normal(size=(2, 900))
    rows = pd.DataFrame(
        {
            "age": age,
            "frailty": frailty,
            "x": (rng.logistic(size=900) < age) * 1,
            "dose": 2 * np.exp(0.3 * age + 0.5 * rng.normal(size=900)),
            "site": np.array(["A", "B", "C"])[np.digitize(age + rng.normal(size=900), [-0.5, 0.5])],
        }
    )
    log_odds = 0.7 * rows.x + 0.3 * rows.dose + 0.5 * (rows.site == "C") + 0.8 * age + frailty
    return rows.assign(y=(rng.logistic(size=900) < log_odds - 1.5) * 1)


def logit(formula, rows):
    return smf.logit(formula, rows).fit(disp=False, tol=1e-12)


def by_hand(rows, first, added, reference, exposed):
    """Both methods as their authors state them, with statsmodels. The last two change the rows."""
    residuals = {f"e_{z}": smf.ols(f"{z} ~ {first}", rows).fit().resid for z in added}
    rows = rows.assign(**residuals)
    fits = [logit(" + ".join([f"y ~ {first}", *more]), rows) for more in ([], added, residuals)]
    risks = [[fit.predict(change(rows)) for change in (reference, exposed)] for fit in fits]
    before, after, reduced = (np.mean(special.logit(b) - special.logit(a)) for a, b in risks)
    crude, standardised, _ = (np.diff(special.logit(np.mean(pair, axis=1)))[0] for pair in risks)
    confounding = np.array([standardised - crude, after - reduced])
    return np.c_[[before] * 2, [after] * 2, confounding, after - before - confounding]


@pytest.mark.parametrize(
    ("first", "exposure", "reference", "exposed"),
    [
        ("x", "x", {"x": 0}, {"x": 1}),
        ("x * dose", "x", {"x": 0}, {"x": 1}),
        ("dose + x", "dose", {}, {"dose": lambda d: d.dose + 1}),
        ("site + x", "site[T.C]", {"site": "A"}, {"site": "C"}),
        ("np.log(dose)", "np.log(dose)", {}, {"dose": lambda d: d.dose * np.e}),
    ],
)
def test_the_split_is_that_worked_by_hand(cohort, first, exposure, reference, exposed):
    c = hb.compare_models([f"y ~ {first}", f"y ~ {first} + age + frailty"], cohort)
    changes = (lambda d, values=values: d.assign(**values) for values in (reference, exposed))
    found = c.decomposition(exposure)
    assert found.index.tolist() == ["standardised", "khb"]
    expected = by_hand(cohort, first, ["age", "frailty"], *changes)
    assert found[["before", "after", *PARTS]].to_numpy() == approx(expected, abs=1e-7)


def test_a_category_has_a_row_for_each_contrast(cohort):
    c = hb.compare_models(["y ~ site", "y ~ site + age"], cohort)
    table = c.decomposition("site")
    assert table.loc["khb"].index.tolist() == ["B vs A", "C vs A"]
    assert table.loc["khb"].after.to_numpy() == approx(c.fits[1].params[1:3].to_numpy())
    pd.testing.assert_frame_equal(table.xs("C vs A", level=1), c.decomposition("site[T.C]"))


def test_the_units_of_a_narrow_exposure_do_not_turn_rescaling_into_confounding(cohort):
    formulas, rows = ["y ~ dose", "y ~ dose + frailty"], cohort.assign(dose=cohort.dose / 1000)
    per_unit, tiny = (hb.compare_models(formulas, each).decomposition() for each in (cohort, rows))
    assert tiny[PARTS].to_numpy() / 1000 == approx(per_unit[PARTS].to_numpy(), abs=1e-3)


@pytest.mark.parametrize("first", ["x", "dose", "x * dose"])
def test_errors_are_those_of_the_infinitesimal_jackknife(cohort, first):
    # Nudging a row's weight shows its influence, with no formula for it.
    rows, formulas = cohort.head(160), [f"y ~ {first}", f"y ~ {first} + age"]

    def split(row, copies):
        weights = np.where(rows.index == row, copies, 50)
        return hb.compare_models(formulas, rows, frequency=weights).decomposition()[PARTS]

    influence = np.array([(split(row, 51) - split(row, 49)) * 25 for row in rows.index])
    found = hb.compare_models(formulas, rows).decomposition()[ERRORS].to_numpy()
    assert found == approx(np.sqrt((influence**2).sum(axis=0)), rel=1e-3)


@pytest.mark.parametrize("first", ["y ~ x", "y ~ x + (1 | g)"])
def test_errors_with_groups_are_those_of_leaving_out_a_group(rng, first):
    g = np.arange(750) // 5
    z = rng.normal(size=150)[g] + rng.normal(size=750)
    x = (rng.logistic(size=750) < z / 2) * 1
    y = rng.logistic(size=750) < x + z / 2 + rng.normal(size=150)[g]
    rows, formulas = pd.DataFrame({"g": g, "x": x, "y": y, "z": z}), [first, "y ~ x + z + (1 | g)"]
    splits = [hb.compare_models(formulas, rows[g != i]).decomposition()[PARTS] for i in range(150)]
    found = hb.compare_models(formulas, rows).decomposition()
    expected = np.sqrt(149 * np.var(splits, axis=0))
    assert found[ERRORS].to_numpy() == approx(expected, rel=0.08, nan_ok="|" not in first)
    wald = hb.compare_models(formulas, rows, inference="wald").decomposition()
    assert np.isinf(wald.df).all()
    assert (found.df < 150).all()
    assert wald.confounding_upper.standardised < found.confounding_upper.standardised


def test_an_independent_covariate_gives_no_confounding(rng):
    def split():
        x, z = rng.integers(2, size=400), rng.normal(size=400)
        rows = {"x": x, "z": z, "y": rng.logistic(size=400) < x + 1.5 * z - 1}
        return hb.compare_models(["y ~ x", "y ~ x + z"], rows).decomposition("x")

    splits = pd.concat(split() for _ in range(400))
    covered = (splits.confounding_lower < 0) & (splits.confounding_upper > 0)
    assert covered.groupby("method").mean().between(0.92, 0.98).all()
    assert splits.rescaling.mean() > 0.25


def test_counts_give_what_their_rows_give(cohort):
    rows, formulas = cohort.assign(old=(cohort.age > 0) * 1), ["y ~ x", "y ~ x + old + site"]
    expected = hb.compare_models(formulas, rows)
    counts = rows.groupby(["x", "old", "site"], as_index=False).y.agg(y="sum", n="size")
    table = rows.groupby(["x", "old", "site", "y"], as_index=False).size()
    for data, role in (counts, {"trials": "n"}), (table, {"frequency": "size"}):
        found = hb.compare_models(formulas, data, **role)
        pd.testing.assert_frame_equal(found.decomposition(), expected.decomposition())
        pd.testing.assert_frame_equal(found.tests, expected.tests)


def test_every_model_has_the_same_rows_and_statsmodels_tests(cohort):
    cohort.loc[:29, "age"], cohort.loc[20:39, "site"] = np.nan, None
    formulas = ["y ~ x", "y ~ x + age", "y ~ x + site + poly(age, 2)"]
    c = hb.compare_models(formulas, cohort)
    assert [fit.nobs for fit in c.fits] == [860] * 3
    assert c.rows_lost == [40, 10, 0]
    assert c.dropped == {"missing age": 30, "missing site": 20}
    assert "40 rows from model 1 and 10 rows from model 2" in str(c.summary())
    theirs = [logit(f, cohort.dropna()) for f in [*formulas[:2], "y ~ x + site + age + I(age**2)"]]
    for name in "llf", "aic", "bic":
        assert c.tests[name].tolist() == approx([getattr(fit, name) for fit in theirs])
    statistic = 2 * np.diff([fit.llf for fit in theirs])
    assert c.tests.statistic[1:].tolist() == approx(statistic)
    assert c.tests.df[1:].tolist() == [1, 3]
    assert c.tests.p_value[1:].tolist() == approx(stats.chi2.sf(statistic, [1, 3]), rel=1e-6)
    assert hb.compare_models(formulas[::-1], cohort).tests.statistic[1:].tolist() == approx(
        statistic[::-1]
    )


@pytest.mark.parametrize(
    ("second", "why"),
    [
        ("y ~ x + frailty + dose", "special case"),
        ("y ~ I(2 * age) + x", "same model"),
        ("y ~ x + age + dose + (1 | site)", "only as the one change"),
    ],
)
def test_a_pair_with_no_test_says_why(cohort, second, why):
    c = hb.compare_models(["y ~ x + age", second], cohort)
    assert c.tests[["statistic", "df", "p_value"]].isna().all(axis=None)
    assert why in c.tests.note.iloc[1]
    assert why in " ".join(str(c.summary()).split())


def test_adding_a_random_intercept_is_rescaling_and_is_tested_on_the_boundary(ohio):
    c = hb.compare_models(["resp ~ smoke", "resp ~ smoke + (1 | id)"], ohio)
    assert c.tests.p_value.iloc[1] == approx(c.fits[1].heterogeneity().p_value.iloc[0])
    split = c.decomposition()
    assert split.confounding.standardised == approx(0, abs=0.03)
    assert split.rescaling.standardised > 0.1


def test_confounding_by_groups_is_not_called_rescaling(rng):
    g, effect = np.arange(4000) // 100, rng.normal(size=40).repeat(100)
    rows = {"g": g, "x": effect + rng.normal(size=4000), "y": rng.logistic(size=4000) < effect}
    c = hb.compare_models(["y ~ x", "y ~ x + (1 | g)"], rows)
    split = c.decomposition()
    assert split.confounding.standardised == approx(-split.before.standardised, abs=0.1)
    assert np.isnan(split.confounding.khb)
    assert "So the data show confounding" in " ".join(str(c.summary()).split())


def test_an_exposure_coded_1_and_2_is_the_same_as_one_coded_0_and_1(cohort):
    usual, shifted = (
        hb.compare_models(["y ~ x", "y ~ x + age"], cohort.assign(x=cohort.x + low))
        for low in (0, 1)
    )
    pd.testing.assert_frame_equal(shifted.decomposition(), usual.decomposition())
    effects = (c.fits[1].marginal_effects().iloc[:, 2:] for c in (shifted, usual))
    pd.testing.assert_frame_equal(*effects)


@pytest.mark.parametrize(
    ("formulas", "exposure", "words"),
    [
        (["y ~ x", "y ~ x * rare"], "x", "not split. In 'y ~ x * rare', the effect of x: 1 vs 0"),
        (["y ~ age", "y ~ bs(age, df=4)"], "age", "spline, for one, cannot go past"),
        (["y ~ 1", "y ~ x"], "x", "must be in the first model"),
        (["y ~ x", "y ~ x * age"], "x", "not the same for everyone"),
        (["y ~ I(dose>2)", "y ~ I(dose>2) + age"], "I(dose>2)", "(True vs False) goes from"),
        (["y ~ scale(dose)", "y ~ scale(dose) + age"], "scale(dose)", "(+1) goes from"),
        (["y ~ site", "y ~ site + age"], None, "site (C vs A) goes from"),
        (["y ~ tiny", "y ~ tiny + age"], None, "tiny (+1e-09) goes from 1."),
        (["y ~ cents", "y ~ cents + age"], None, "cents (+1,000) goes from 1."),
    ],
)
def test_the_summary_says_what_it_can(cohort, formulas, exposure, words):
    rare = np.where(cohort.x & (cohort.site == "C"), "B", cohort.site)
    rows = cohort.assign(rare=rare, tiny=cohort.dose * 1e-9, cents=cohort.dose * 1e3)
    c = hb.compare_models(formulas, rows)
    assert words in " ".join(str(c.summary(exposure)).split())
    with pytest.raises(hb.InputError, match="Unknown exposure"):
        c.summary("absent")


def test_with_few_large_groups_the_test_is_the_f_test_of_their_log_odds(rng):
    rows = pd.DataFrame({"g": range(9), "n": 10**5, "a": rng.normal(size=9), "b": np.arange(9) % 2})
    rows["y"] = rng.binomial(rows.n, special.expit(0.1 * rows.a + 0.2 * rng.normal(size=9)))
    formulas = ["y ~ 1", "y ~ a + b"]
    expected = smf.ols("special.logit(y / n) ~ a + b", rows).fit().f_pvalue
    adjusted, wald = (
        hb.compare_models(formulas, rows, "g", trials="n", inference=kind).tests.iloc[1]
        for kind in ("adjusted", "wald")
    )
    assert adjusted.p_value == approx(expected, rel=0.01)
    assert wald.p_value == approx(stats.chi2.sf(wald.statistic, 2))


@pytest.mark.parametrize(
    ("formulas", "exposure", "message"),
    [
        ("y ~ x", "x", "list of 2 to"),
        (["y ~ x"], "x", "list of 2 to"),
        (["y ~ x", "x ~ age"], "x", "one outcome"),
        (["y ~ x", "y ~ x + I(2 * x)"], "x", "In model 2: .* collinear"),
        (["y ~ x + age", "y ~ x"], "x", "smaller model first"),
        (["y ~ x", "y ~ x + age"], "age", "in the first model"),
        (["y ~ 1", "y ~ x"], None, "no exposure"),
        (["y ~ x * dose", "y ~ x * dose + age"], "x:dose", "Name a covariate"),
    ],
)
def test_what_cannot_be_compared_is_refused(cohort, formulas, exposure, message):
    with pytest.raises(hb.InputError, match=message):
        hb.compare_models(formulas, cohort).decomposition(exposure)


def test_a_misspelt_argument_is_named(cohort):
    with pytest.raises(hb.InputError, match="Did you mean 'trials'"):
        hb.compare_models(["y ~ 1", "y ~ x"], cohort, trial="n")


def test_the_command_gives_the_functions_numbers_in_every_form(hetbias, cohort, tmp_path):
    cohort.to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    formulas = ["y ~ site + x", "y ~ site + x + age"]
    expected = hb.compare_models(formulas, cohort).decomposition("x")
    command = "compare", tmp_path / "a.csv", *formulas, "--exposure", "x"
    text = hetbias(*command, "--plot", tmp_path / "split.svg").stdout
    assert "cannot tell a confounder from a mediator" in " ".join(text.split())
    assert "<svg" in (tmp_path / "split.svg").read_text()
    low, high = np.exp(expected.loc["khb", ["confounding_lower", "confounding_upper"]])
    for form in [], ["--html"], ["--markdown"], ["--latex"]:
        assert f"({low:.2f} to {high:.2f})" in hetbias(*command, *form).stdout
    rows = json.loads(hetbias(*command, "--json").stdout)["decomposition"]["rows"]
    assert [row["rescaling"] for row in rows] == approx(expected.rescaling.tolist())
    tidy = pd.read_csv(io.StringIO(hetbias(*command, "--csv").stdout))
    confounding = tidy[tidy.measure == "confounding"]
    assert confounding.odds_ratio.tolist() == approx(np.exp(expected.confounding).tolist())
    assert hetbias("compare", tmp_path / "a.csv", "y ~ x").exit_code == 1


def test_the_figures_arrows_lead_from_the_first_estimate_to_the_last(cohort):
    table = hb.compare_models(["y ~ x", "y ~ x + age + frailty"], cohort).decomposition()
    arrows = hb.plot_decomposition(table).axes[0].texts
    assert [arrow.xyann[0] for arrow in arrows[:2]] == approx(table.before.tolist())
    assert [arrow.xy[0] for arrow in arrows[:2]] == approx([a.xyann[0] for a in arrows[2:]])
    assert [arrow.xy[0] for arrow in arrows[2:]] == approx(table.after.tolist())
