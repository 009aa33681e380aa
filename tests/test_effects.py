"""Risks with intervals, effects at chosen values, whole terms, and tables for a manuscript."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from pytest import approx
from scipy import special, stats

import hetbias as hb

NESTED = ["practice", "patient"]


def test_risks_have_statsmodels_intervals(visits):
    formula, new = "y ~ x * dose + school", visits.head(9).assign(dose=[np.nan, *range(8)])
    found = hb.fit(formula, visits).predict(new, interval=True, alpha=0.1)
    theirs = smf.glm(formula, visits, family=sm.families.Binomial()).fit(tol=1e-12)
    expected = theirs.get_prediction(new[1:]).summary_frame(0.1).drop(columns="mean_se")
    assert list(found) == ["risk", "lower", "upper"]
    assert found[1:].to_numpy() == approx(expected.to_numpy(), abs=1e-6)
    assert found.iloc[0].isna().all()


def test_a_marginal_risks_interval_allows_for_sigma(visits):
    r = hb.fit("y ~ x", visits, NESTED, inference="wald")

    def log_odds(theta):
        return hb.logit(hb.marginal_risk(theta[0] + theta[1], theta[2:] @ theta[2:]))

    theta, steps = np.r_[r.params, r.sigma], 1e-5 * np.eye(4)
    slope = np.array([log_odds(theta + h) - log_odds(theta - h) for h in steps]) / 2e-5
    reach = stats.norm.ppf(0.975) * np.sqrt(slope @ r.errors.covariance[0] @ slope)
    found = r.predict({"x": 1}, marginal=True, interval=True).iloc[0]
    assert found.tolist() == approx(special.expit(log_odds(theta) + np.array([0, -reach, reach])))


@pytest.mark.parametrize("cov_type", ["nonrobust", "cluster"])
def test_a_risks_interval_follows_the_inference_for_few_rows_or_many(visits, cov_type):
    r = hb.fit("y ~ x + dose", visits, "practice", cov_type=cov_type)
    new = pd.DataFrame({"x": 0, "dose": np.linspace(0, 3, 3000)})
    one, many = r.predict(new.head(1), interval=True), r.predict(new, interval=True)
    assert one.iloc[0, 1:].tolist() == approx(special.expit(r.conf_int().loc["Intercept"]).tolist())
    assert many.iloc[0].tolist() == approx(one.iloc[0].tolist(), abs=0.01)
    assert many.upper[0] >= one.upper[0] - 1e-6


def test_effects_at_chosen_values_are_statsmodels(visits):
    formula = "y ~ x * dose + school"
    theirs = smf.logit(formula, visits).fit(disp=False, tol=1e-12)
    r, design = hb.fit(formula, visits), patsy.dmatrix("x * dose + school", visits).design_info

    def difference(first, second):
        rows = (visits.assign(**values) for values in (first, second))
        x = [patsy.dmatrix(design, each) for each in rows]

        def of(params):
            return np.diff([special.expit(each @ params).mean() for each in x])[0]

        params = theirs.params.to_numpy()
        slope = np.array([of(params + h) - of(params - h) for h in 1e-5 * np.eye(6)]) / 2e-5
        reach = stats.norm.ppf(0.975) * np.sqrt(slope @ theirs.cov_params() @ slope)
        return approx(of(params) + np.array([0, -reach, reach]), abs=1e-6)

    def found(**arguments):
        return r.marginal_effects(**arguments).filter(like="risk_difference").iloc[0].to_numpy()

    assert found(at={"dose": 4}) == difference({"x": 0, "dose": 4}, {"x": 1, "dose": 4})
    assert found(contrast={"dose": (1, 3.5)}) == difference({"dose": 1}, {"dose": 3.5})
    assert found(contrast={"school": ("primary", "None")}, at={"x": True}) == difference(
        {"school": "Primary", "x": 1}, {"school": "None", "x": 1}
    )
    assert r.marginal_effects(at={"dose": 4}).variable.tolist() == ["x", "school", "school"]
    assert r.marginal_effects(contrast={"dose": (1, 3.5)}).contrast.tolist() == ["3.5 vs 1"]


@pytest.mark.parametrize(
    "terms",
    [
        "dose * practice",
        "x + scale(dose):C(practice, Sum) + practice",
        "bs(dose, df=3):practice + x",
        "practice + I(dose * (practice == 'P03'))",
        "x * dose * practice",
    ],
)
def test_each_of_many_levels_has_the_risk_that_predict_gives(rng, terms):
    practice = np.resize([f"P{i:02}" for i in range(6)], 1500)
    rows = pd.DataFrame({"practice": practice, "dose": rng.normal(size=1500)})
    rows = rows.assign(x=rng.integers(2, size=1500), y=rng.integers(2, size=1500))
    r = hb.fit(f"y ~ {terms}", rows)
    found = r.marginal_effects().query("variable == 'practice'")
    for effect in found.itertuples():
        level, reference = effect.contrast.split(" vs ")
        everyone = rows.assign(practice=pd.Categorical([level] * 1500, sorted(set(practice))))
        assert effect.risk1 == approx(r.predict(everyone).mean())
        alone = r.marginal_effects(contrast={"practice": (reference, level)})
        assert effect.odds_ratio_upper == approx(alone.odds_ratio_upper[0])
    assert len(found) == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": {"dos": 1}}, "Did you mean 'dose'"),
        ({"at": {"dose": "high"}}, "dose must be a finite number"),
        ({"at": {"dose": [1, 2]}}, "one value"),
        ({"at": {"dose": -20}}, "infinite or undefined"),
        ({"at": {"school": "Eton"}}, "not in the fit: 'Eton'"),
        ({"at": 12}, "at must be like"),
        ({"contrast": {"dose": 1}}, "two values of dose"),
        ({"contrast": {"dose": (1, 1.0)}}, "two different"),
        ({"contrast": {"dose": (1, -20)}}, "infinite or undefined"),
        ({"contrast": {"dose": (1, 2)}, "at": {"dose": 1}}, "both held"),
    ],
)
def test_values_that_cannot_be_used_are_named(visits, arguments, message):
    with pytest.raises(hb.InputError, match=message):
        hb.fit("y ~ x + np.log(dose + 5) + school", visits).marginal_effects(**arguments)


def test_a_whole_term_is_tested_by_its_name(visits):
    formula = "y ~ x * C(school) + dose"
    theirs = (
        smf.logit(formula, visits).fit(disp=False, tol=1e-12).wald_test_terms(scalar=True).table
    )
    r = hb.fit(formula, visits)
    for name, term in [
        ("school", "C(school)"),
        ("C(school)", "C(school)"),
        ("school:x", "x:C(school)"),
        ("dose", "dose"),
    ]:
        assert r.wald_test(name).pvalue == approx(theirs.pvalue[term], rel=1e-4)
    both = r.wald_test(np.eye(7)[r.params.index.str.contains("school")]).pvalue
    assert (
        r.wald_test(["school", "x:school"]).pvalue == r.wald_test("school, x:school").pvalue == both
    )
    mixed = hb.fit("y ~ poly(dose, 2)", visits, "practice")
    assert mixed.wald_test("dose").pvalue == approx(mixed.wald_test(np.eye(3)[1:]).pvalue)


LABELS = ["[a|b]", "*c*_d_ <i>&amp;", r"50% \input{x} $e$ #f ~^", "=1+2"]


@pytest.fixture
def labelled(visits):
    rows = visits.assign(school=np.resize(LABELS, 360))
    return [
        hb.fit("y ~ 0 + school", rows, "practice").summary(),
        hb.compare_models(["y ~ 0 + school", "y ~ 0 + school + x"], rows).summary(),
        hb.compare_strata("y ~ x", rows, by="school").summary(),
    ]


def test_labels_stay_text_in_html_and_markdown(labelled):
    render = MarkdownIt().enable("table").render
    for summary in labelled:
        pages = summary.as_html(), render(summary.as_markdown())
        html, markdown = (BeautifulSoup(page, "html.parser") for page in pages)
        assert not html.select("i") + markdown.select("i, em, a")
        cells = [
            [cell.text for cell in page.select("table:has(thead) :is(td, th)")]
            for page in (html, markdown)
        ]
        assert cells[0] == cells[1]
        assert all(any(label in cell for cell in cells[0]) for label in LABELS)


def test_labels_stay_text_in_latex_and_csv(labelled):
    for summary in labelled:
        latex = summary.as_latex()
        assert latex.isascii()
        assert r"50\% \textbackslash{}input\{x\} \$e\$ \#f" in latex
        assert r"{[}a\textbar{}b]" in latex
        assert ",=" not in summary.as_csv()


def test_the_tidy_table_has_odds_ratios(visits):
    r = hb.fit("y ~ x", visits, "practice")
    found = r.tidy().query("part == 'conditional'").filter(like="odds_ratio")
    assert found.to_numpy() == approx(np.exp(np.c_[r.params, r.conf_int()]))
