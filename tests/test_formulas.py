"""Random terms, crossed groups, thresholds, and terms that other rows would change."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import hetbias as hb

NESTED = ["practice", "patient"]


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x + (1 | practice/patient)",
        "y ~ (1|practice/patient) + x",
        "y ~ (1 | practice) + x + (1 | practice:patient)",
        "y ~ x + (1 | patient:practice) + (1 | practice)",
        "y ~ x + (1 | practice) + (1 | id)",
        "y ~ x + (1 | id) + (1 | practice)",
        "y ~ x + (1 | `GP (a/b)` / C(patient))",
        "y ~ I(0 + ((x > 0) | (dose > 99))) + (1 | practice/id)",
    ],
)
def test_lme4s_random_terms(visits, formula):
    visits = visits.assign(id=visits.index // 3, **{"GP (a/b)": visits.practice})
    found, expected = hb.fit(formula, visits), hb.fit("y ~ x", visits, NESTED)
    assert np.r_[found.params, found.sigma] == approx(np.r_[expected.params, expected.sigma])


def marks(rng, pupils=25, examiners=8, papers=4, shared=1.0):
    """Every examiner marks every pupil."""
    pupil, examiner, _ = np.indices((pupils, examiners, papers)).reshape(3, -1)
    log_odds = rng.normal(size=pupils)[pupil] + shared * np.linspace(-1.5, 1.5, examiners)[examiner]
    y = rng.logistic(size=len(pupil)) < log_odds
    return pd.DataFrame({"y": y, "pupil": pupil, "examiner": examiner})


def test_crossed_groups_are_refused_until_the_formula_settles_it(rng):
    data, groups = marks(rng), ["pupil", "examiner"]
    with pytest.raises(hb.InputError, match=r"C\(examiner\).*lme4.*\(1 \| pupil/examiner\)"):
        hb.fit("y ~ 1", data, groups)
    relabelled = data.assign(examiner=data.pupil * 100 + data.examiner)
    assert hb.fit("y ~ (1 | pupil/examiner)", data).llf == approx(
        hb.fit("y ~ 1", relabelled, groups).llf
    )
    for term in "C(examiner)", "examiner":
        assert list(hb.fit(f"y ~ {term}", data, groups).sigma.index) == groups


def test_groups_that_are_crossed_on_their_face(rng):
    with pytest.raises(hb.InputError, match="Neither examiner nor pupil lies within"):
        hb.fit("y ~ (1 | pupil) + (1 | examiner)", marks(rng, shared=0))
    with pytest.raises(hb.InputError, match=r"crossed.*C\(examiner\)"):
        hb.fit("y ~ 1", marks(rng, papers=1), ["pupil", "examiner"])


@pytest.mark.parametrize(("outer", "inner", "alpha", "sigma"), [(100, 8, -3, 3), (3, 300, -5, 0.5)])
def test_ids_that_merely_restart_are_not_taken_for_crossed(rng, outer, inner, alpha, sigma):
    """Unequal sizes with a covariate that follows the ids, and a rare outcome in few groups."""
    a, b = np.indices((outer, inner)).reshape(2, -1)
    for _ in range(40):
        n = np.ceil(5 * rng.lognormal(size=len(a))).astype(int) + 1
        y = rng.binomial(n, hb.expit(alpha + b % 2 + sigma * rng.normal(size=outer)[a]))
        data = {"y": y, "n": n, "x": b % 2, "a": a, "b": b}
        assert hb.fit("y ~ x", data, ["a", "b"], trials="n").converged


@pytest.mark.parametrize(
    "term",
    [
        "I(dose > dose.quantile(0.9))",
        "I(dose >= dose.max())",
        "I(dose.clip(upper=dose.quantile(0.95)))",
        "np.minimum(dose, np.percentile(dose, 95))",
        "center(dose.rank())",
        "I(dose / len(dose))",
        "I(dose.cumsum())",
        "I(school.astype('category').cat.codes)",
        "I(patient.isin(patient.head(9)))",
        "I(dose - dose[0])",
        "C(school, Treatment(school.iloc[0]))",
    ],
)
def test_a_term_that_reads_other_rows_is_never_evaluated_again(visits, term):
    visits.loc[:20, "dose"] = 9.0
    found = hb.fit(f"y ~ x + {term}", visits)
    assert found.marginal_effects().variable.tolist() == ["x"]
    with pytest.raises(hb.InputError, match="depend on all the rows"):
        found.predict(visits)


@pytest.mark.parametrize(
    "term",
    [
        "np.log1p(abs(dose))",
        "I(dose.clip(0, 3) ** 2)",
        "np.where(dose > 2, dose, -x)",
        "I(dose.between(1, 2) & (x == 1))",
        "scale(np.exp(dose)):x",
        "cr(dose, df=3) - 1",
        "C(school.str[0], Sum)",
        "I(school.str.startswith('P'))",
        "C(np.digitize(dose, [1, 2]))",
    ],
)
def test_a_row_has_the_same_risk_alone_as_among_others(visits, term):
    found = hb.fit(f"y ~ {term}", visits)
    alone = [found.predict(visits.iloc[[row]]).item() for row in (0, 100, 205)]
    assert alone == approx(found.predict()[[0, 100, 205]].tolist())


@pytest.mark.parametrize(
    ("terms", "variable", "settings"),
    [
        ("x + I(week > 2)", "I(week > 2)", {"False": 1, "True": 9}),
        ("x * C(week > 2)", "C(week > 2)", {"False": 1, "True": 9}),
        ("I((week > 2) * dose)", "week > 2", {"False": 1, "True": 9}),
        ("x + I(week.isin([3, 4]))", "I(week.isin([3, 4]))", {"False": 1, "True": 3}),
        ("x + C(week // 4)", "C(week // 4)", {"0.0": 1, "1.0": 5, "2.0": 9}),
        (
            "C(week // 4, Treatment(2))",
            "C(week // 4, Treatment(2))",
            {"2.0": 9, "0.0": 1, "1.0": 5},
        ),
        (
            "I(week > 2) + I(week > 6)",
            "I(week > 2), I(week > 6)",
            {"False, False": 1, "True, False": 4, "True, True": 9},
        ),
        ("x + I(week > dose + 3)", "I(week > dose + 3)", {"False": -99, "True": 99}),
    ],
)
def test_a_thresholds_marginal_effect_sets_its_sides_against_each_other(
    visits, terms, variable, settings
):
    visits["week"] = visits.patient
    theirs = smf.logit(f"y ~ {terms}", visits).fit(disp=False)
    risks = [theirs.predict(visits.assign(week=week)).mean() for week in settings.values()]
    effects = hb.fit(f"y ~ {terms}", visits).marginal_effects()
    own, (reference, *others) = effects[effects.variable == variable], settings
    assert own.contrast.tolist() == [f"{level} vs {reference}" for level in others]
    assert [own.risk0.iloc[0], *own.risk1] == approx(risks)
    assert "week" not in effects.variable.tolist()


def test_a_column_that_is_also_a_slope_is_raised_in_both_terms(visits):
    formula = "y ~ dose + I(dose > 2)"
    theirs = smf.logit(formula, visits).fit(disp=False)
    (effect,) = hb.fit(formula, visits).marginal_effects().itertuples()
    assert (effect.variable, effect.contrast) == ("dose", "+1")
    assert effect.risk1 == approx(theirs.predict(visits.assign(dose=visits.dose + 1)).mean())


@pytest.mark.parametrize("empty", [("Primary", 1), ("Lycée", 0), ("None", 0), ("Lycée", 1)])
@pytest.mark.parametrize("arm", ["x", "C(x)", "I(x > 0)"])
def test_an_empty_combination_costs_one_term(visits, empty, arm):
    absent = (visits.school == empty[0]) & (visits.x == empty[1])
    rows = visits[~absent]
    found = hb.fit(f"y ~ school * {arm}", rows)
    assert (len(found.params), len(found.data.not_estimable)) == (5, 1)
    assert ":" in found.data.not_estimable[0]
    risks = rows.groupby(["school", "x"]).y.transform("mean")
    pd.testing.assert_series_equal(found.predict(rows), risks, check_names=False)
    with pytest.raises(hb.InputError, match=f"Row {absent.idxmax()} .* not estimable"):
        found.predict(visits)
    effects = found.marginal_effects()
    needs_it = effects.contrast.str.contains(empty[0]) | (effects.variable != "school")
    assert effects.odds_ratio.isna().tolist() == needs_it.tolist()
    assert "Marginal effects" in str(found.summary())


def test_an_empty_combination_with_groups(visits):
    rows = visits.query("not (school == 'Lycée' and x == 0)")
    found = hb.fit("y ~ dose + school * x", rows, NESTED)
    cells = hb.fit("y ~ dose + cell", rows.assign(cell=rows.school + rows.x.astype(str)), NESTED)
    assert (found.llf, found.aic, found.bse.dose) == approx((cells.llf, cells.aic, cells.bse.dose))
    effects = (r.marginal_effects().iloc[0] for r in (found, cells))
    pd.testing.assert_series_equal(*effects, atol=1e-5)


@pytest.mark.parametrize("terms", ["x * z + both", "x * dose + product", "x * same"])
def test_collinear_columns_beside_an_interaction_are_still_refused(visits, terms):
    visits["z"] = (visits.patient > 4) * 1
    visits = visits.assign(both=visits.x * visits.z, product=visits.x * visits.dose, same=visits.x)
    with pytest.raises(hb.InputError, match="is collinear with"):
        hb.fit(f"y ~ {terms}", visits)
