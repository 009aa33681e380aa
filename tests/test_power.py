"""Planning a cluster trial."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, special, stats
from statsmodels.stats.power import NormalIndPower

import hetbias as hb
from hetbias.simulation.spreading import spread

TRIAL = {"risk0": 0.30, "risk1": 0.15, "observed_icc": 0.05, "size": 50}
FLAGS = ["--risk0", 0.3, "--risk1", 0.15, "--observed-icc", 0.05, "--size", 50]


def risk_and_correlation(log_odds, variance):
    """By SciPy's integration."""

    def moment(k):
        def integrand(z):
            return special.expit(log_odds + variance**0.5 * z) ** k * stats.norm.pdf(z)

        return integrate.quad(integrand, -12, 12, epsabs=0, epsrel=1e-11, limit=200)[0]

    risk = moment(1)
    return risk, (moment(2) - risk**2) / (risk * (1 - risk))


@pytest.mark.parametrize(
    ("risk0", "risk1", "icc"),
    [(0.1, 0.2, 0.05), (0.5, 0.4, 0.001), (0.001, 0.0005, 0.02), (0.97, 0.6, 0.6)],
)
def test_a_trials_design_has_the_risks_and_the_icc_that_were_asked_for(risk0, risk1, icc):
    design = hb.Design.trial(risk0, risk1, observed_icc=icc, size=20, clusters=10)
    assert risk_and_correlation(design.alpha, design.variance2) == approx((risk0, icc), rel=1e-7)
    assert risk_and_correlation(design.alpha + design.beta, design.variance2)[0] == approx(risk1)


def test_the_drawn_outcomes_have_that_icc():
    design = hb.Design.trial(0.2, 0.5, observed_icc=0.3, size=2, clusters=5_000)
    study = hb.simulate(design, "logistic", 8)
    pairs = np.vstack([study.data(rep=r).query("x == 0").y.values.reshape(-1, 2) for r in range(8)])
    assert pairs.mean() == approx(0.2, abs=0.01)
    assert np.corrcoef(pairs.T)[0, 1] == approx(0.3, abs=0.03)


@pytest.mark.parametrize("baseline", [{"risk0": 0.02}, {"p0": 0.9}])
def test_a_sensitivity_analysis_takes_and_gives_the_observed_icc(baseline):
    table = hb.sensitivity(1.8, **baseline, observed_icc=[0, 0.01, 0.4])
    found = [risk_and_correlation(hb.logit(r.p0), r.variance)[1] for r in table.itertuples()]
    assert found == approx([0, 0.01, 0.4], abs=1e-8)
    again = hb.sensitivity(1.8, **baseline, icc=table.icc)
    assert again.observed_icc.tolist() == approx(found, abs=1e-8)


def test_the_bias_command_says_which_icc_is_which(hetbias):
    risks = "--risk0", 0.1, "--risk1", 0.2, "--observed-icc", 0.05
    assert json.loads(hetbias("bias", *risks, "--json").stdout)["variance"] == approx(0.536404)
    assert (
        "Latent ICC: 0.14. Observed ICC, among the unexposed: 0.05."
        in hetbias("bias", *risks).stdout
    )
    table = hetbias("bias", "--odds-ratio", 2, "--risk0", 0.1, "--observed-icc", 0.05).stdout
    assert "Latent ICC  Observed ICC" in table


@pytest.mark.parametrize(("share", "alpha"), [(0.5, 0.05), (2 / 3, 0.01)])
def test_large_clusters_have_the_power_of_a_t_test_of_their_log_odds(share, alpha):
    clusters, trial = np.array([6, 12, 24]), TRIAL | {"size": 50_000, "share": share}
    table = hb.power(**trial, clusters=clusters, alpha=alpha, reps=4_000)
    se = np.sqrt(table.variance / (clusters * share * (1 - share)))
    t, df = stats.t.isf(alpha / 2, clusters - 2), clusters - 2
    expected = stats.nct.sf(t, df, -np.log(table.conditional_odds_ratio) / se)
    assert (np.abs(table.power - expected) < 4 * table.power_mcse).all()
    assert (np.abs(table.false_positive - alpha) < 4 * np.sqrt(alpha / 4_000)).all()


def test_the_z_test_owes_part_of_its_power_to_false_positives():
    adjusted, wald = (
        hb.power(**TRIAL, clusters=8, inference=i).iloc[0] for i in ("adjusted", "wald")
    )
    assert adjusted.false_positive < 0.06 < 0.1 < wald.false_positive
    assert [adjusted.power, wald.power] == approx([0.39, 0.66], abs=0.04)


def test_the_formula_is_statsmodels_z_test_of_the_effective_sample():
    row = hb.power(**TRIAL, cv=0.6, share=0.25, clusters=16, alpha=0.1, reps=1).iloc[0]
    assert (row.design_effect, row.treated) == approx((1 + (1.36 * 50 - 1) * 0.05, 4))
    control, treated = np.array([12, 4]) * 50 / row.design_effect
    se = np.sqrt(0.3 * 0.7 / control + 0.15 * 0.85 / treated)
    assert row.formula == approx(NormalIndPower().power(0.15 / se, 1, 0.1, ratio=0))
    listed = hb.power(**TRIAL | {"size": [20, 80]}, share=0.25, clusters=16, alpha=0.1, reps=1)
    assert listed.formula[0] == approx(row.formula)


def test_power_counts_the_replicates_that_fit_finds_significant_and_no_failed_one():
    trial = {
        "risk0": 0.2,
        "risk1": 0.02,
        "observed_icc": 0.02,
        "size": 15,
        "cv": 0.6,
        "clusters": 10,
    }
    study, p_values = hb.simulate(hb.Design.trial(**trial), "logistic", 60, seed=5), []
    for rep in range(60):
        try:
            p_values.append(hb.fit("y ~ x", study.data(rep=rep), "cluster").pvalues.x)
        except hb.InputError:
            continue
    for alpha in 0.05, 0.2:
        row = hb.power(**trial, reps=60, seed=5, alpha=alpha).iloc[0]
        assert 0 < row.power == approx(np.less(p_values, alpha).sum() / 60)
        assert 0 < row.failed == approx(1 - len(p_values) / 60)


def test_the_latent_icc_gives_the_same_trial_as_the_observed_one_that_it_implies():
    observed = hb.power(**TRIAL, clusters=10, reps=250)
    latent = hb.power(0.3, 0.15, icc=observed.icc[0], size=50, clusters=10, reps=250)
    assert latent.iloc[0].tolist() == approx(observed.iloc[0].tolist())
    assert observed.marginal_odds_ratio[0] == approx(0.15 / 0.85 / (0.3 / 0.7))
    assert observed.conditional_odds_ratio[0] < observed.marginal_odds_ratio[0]


@pytest.mark.parametrize(
    ("changes", "target", "step"),
    [
        ({}, 0.8, 2),
        ({"cv": 1, "alpha": 0.01}, 0.9, 2),
        ({"share": 0.667}, 0.8, 3),
        ({"share": 0.45, "size": [5, 20, 90]}, 0.6, 1),
        ({"risk0": 0.02, "risk1": 0.001}, 0.8, 2),
        ({"risk1": 0.26, "size": 5}, 0.8, 2),
    ],
)
def test_the_clusters_needed_are_enough_and_not_clearly_too_many(changes, target, step):
    trial = TRIAL | changes | {"reps": 500}
    needed = hb.clusters_needed(**trial, power=target)
    assert isinstance(needed, int)
    assert needed % step == 0
    fewer, enough = hb.power(**trial, clusters=[needed - step, needed]).itertuples()
    assert enough.power >= target
    assert fewer.power < target or enough.power < target + enough.power_mcse


def test_a_huge_effect_still_needs_two_clusters_in_each_arm():
    assert hb.clusters_needed(0.9, 0.1, observed_icc=0.001, size=500, share=0.25) == 8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"risk1": 0.3}, "are equal"),
        ({"risk1": 0.299}, "limit of 5,000 gives 80% power: the formula asks for"),
        ({"risk0": 0.001, "risk1": 1e-6, "reps": 50}, "limit of 5,000 gives 80% power: 5,000 give"),
        ({"risk0": 30}, "write 27% as 0.27"),
        ({"power": 80}, "write 27% as 0.27"),
        ({"power": 0.04}, "above alpha"),
        ({"observed_icc": 5}, "observed_icc must be a number from 0 to 0.95"),
        ({"observed_icc": 0.9}, "write 5% as 0.05"),
        ({"observed_icc": None}, "Give one ICC"),
        ({"icc": 0.05}, "Give one ICC"),
        ({"size": 1}, "at least 2"),
        ({"size": 12.5}, "whole people"),
        ({"size": [10, 20], "cv": 0.3}, "not both"),
        ({"share": 2}, "write 0.667"),
        ({"share": 1e-5}, "limit of 5,000"),
        ({"alpha": 0.95}, "alpha must be"),
        ({"reps": 10**6, "risk1": 0.27}, "clusters × reps"),
    ],
)
def test_an_impossible_plan_is_explained(changes, message):
    with pytest.raises(hb.InputError, match=message):
        hb.clusters_needed(**TRIAL | changes)


@pytest.mark.parametrize(
    ("clusters", "message"),
    [(3, "counts both arms"), ([], "must list"), (8.5, "whole"), (6_000, "to 5,000")],
)
def test_impossible_numbers_of_clusters_are_refused(clusters, message):
    with pytest.raises(hb.InputError, match=message):
        hb.power(**TRIAL, clusters=clusters)


def test_the_command_gives_the_functions_numbers_and_a_curve(hetbias, tmp_path):
    options = "--cv", 0.6, "--reps", 500, "--plot", tmp_path / "curve.svg"
    found = json.loads(hetbias("power", *FLAGS, *options, "--json").stdout)
    needed, clusters = found["clusters_needed"], [row["clusters"] for row in found["rows"]]
    assert needed == hb.clusters_needed(**TRIAL, cv=0.6, reps=500)
    assert clusters[0] < needed < clusters[-1]
    assert found["rows"] == hb.power(**TRIAL, cv=0.6, reps=500, clusters=clusters).to_dict(
        "records"
    )
    assert "False positives" in (tmp_path / "curve.svg").read_text()
    text = hetbias("power", *FLAGS, *options).stdout
    assert f"For 80% power: {needed} clusters, {needed // 2} in each arm" in text
    assert "Observed ICC   0.05 between 0/1 outcomes" in text
    assert text.endswith("with a design effect.\n")


def test_a_caution_is_about_the_number_that_is_recommended(hetbias):
    text = hetbias("power", *FLAGS, "--inference", "wald").stdout
    needed = hb.clusters_needed(**TRIAL, inference="wald")
    assert f"With {needed} clusters this test finds an effect that is not there" in text


def test_a_size_with_a_comma_is_never_taken_for_a_list(hetbias):
    def run(*size):
        return hetbias("power", *FLAGS[:-2], *size, "--clusters", 8, "--reps", 10)

    assert "For a list, use --sizes" in run("--size", "1,200").stderr
    assert "1,000 people each" in run("--size", "1,000").stdout
    assert "110 people on average, in 2 sizes from 20 to 200" in run("--sizes", "20,200").stdout
    assert "Give either" in run().stderr


def test_several_trials_are_not_drawn_as_one_curve():
    tables = [hb.power(**TRIAL, cv=cv, clusters=8, reps=10) for cv in (0, 1)]
    with pytest.raises(hb.InputError, match="several trials"):
        hb.plot_power(pd.concat(tables))


@pytest.mark.parametrize(
    ("flags", "caution"),
    [
        ([*FLAGS, "--inference", "wald"], "spurious"),
        ([*FLAGS, "--risk1", 0.001], "gave no estimate"),
        ([*FLAGS, "--risk0", 0.01, "--risk1", 0.002, "--size", 5000], "same variance in both"),
        (["--risk0", 0.3, "--risk1", 0.15, "--size", 50, "--icc", 0.05], "taken as the latent"),
    ],
)
def test_the_command_warns_of_a_power_that_could_mislead(hetbias, flags, caution):
    assert caution in " ".join(hetbias("power", *flags, "--clusters", "8,30").stdout.split())


def test_planning_needs_numpy_alone():
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["pandas", "scipy", "joblib", "matplotlib"]))
import hetbias as hb
from hetbias.cli import main
print(hb.clusters_needed(**{TRIAL}, reps=250))
main({["power", *map(str, FLAGS), "--reps", "250"]})
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert b"power: " + printed.split()[0] + b" clusters" in printed


def test_a_long_plan_is_shared_among_workers_with_the_same_result(monkeypatch):
    def planned():
        return hb.power(**TRIAL, cv=0.5, clusters=[12, 8, 12], reps=2_100)

    alone, shared = planned(), []
    monkeypatch.setattr("hetbias.simulation.trial_planner.WORTH_WORKERS", 0)
    monkeypatch.setattr(
        "hetbias.simulation.spreading.spread",
        lambda *arguments: shared.append(arguments) or spread(*arguments, n_jobs=2),
    )
    pd.testing.assert_frame_equal(planned(), alone, check_exact=True)
    assert shared


def test_a_lost_worker_is_explained(hetbias, monkeypatch):
    monkeypatch.setattr("hetbias.simulation.trial_planner.WORTH_WORKERS", 0)
    monkeypatch.setattr(
        "hetbias.simulation.spreading.spread",
        lambda *_: spread(os._exit, [(1,), (1,)], 0, n_jobs=2),
    )
    result = hetbias("power", *FLAGS)
    assert result.exit_code == 1
    assert "A worker was lost" in result.stderr
