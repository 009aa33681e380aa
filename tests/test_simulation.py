import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import hetbias as hb
from hetbias.simulation.measures import performance

SMALL = hb.Design(clusters=6, individuals=8, variance1=0.5, variance2=0.5)


@pytest.mark.parametrize("n_jobs", [2, 8])
def test_results_do_not_depend_on_the_number_of_workers(n_jobs):
    def run(workers):
        return hb.simulate(hb.Design(variance1=1), reps=2_000, n_jobs=workers).replicates

    alone = run(1)
    pd.testing.assert_frame_equal(run(n_jobs), alone, check_exact=True)
    by_replicate = alone.pivot(index="rep", columns=["model", "term"], values="estimate")
    assert not by_replicate.duplicated().any()


def test_results_do_not_depend_on_reps_or_on_other_designs_and_models():
    short = hb.simulate(SMALL, "level2", reps=30).replicates
    long = hb.simulate([hb.Design(), SMALL], ["level1", "level2"], reps=300).replicates
    part = long.query("design == 1 and model == 'level2' and rep < 30").reset_index(drop=True)
    pd.testing.assert_frame_equal(part.assign(design=0), short, check_exact=True)
    assert not hb.simulate(SMALL, "level2", reps=30, seed=2).replicates.equals(short)


@pytest.mark.parametrize("reps", [250, 251, 700, 1_001])
def test_a_study_that_ends_within_a_batch_is_the_start_of_a_longer_one(reps, tmp_path):
    def run(reps, **where):
        return hb.simulate(SMALL, "level2", reps, **where).results[0, "level2"]

    long = run(1_300)
    np.testing.assert_array_equal(run(reps, output=tmp_path), long[:, :reps])
    np.testing.assert_array_equal(run(1_300, output=tmp_path), long)


def test_the_random_stream_is_the_released_one():
    # Pinned from version 0.1.0. If this changes, every result that anyone has cited changes.
    study = hb.simulate(hb.Design(variance1=0.5, variance2=0.5), "logistic", reps=300)
    assert [int(study.data(rep=rep).y.sum()) for rep in (0, 1, 299)] == [354, 367, 429]


def test_equal_designs_share_a_stream_however_they_are_typed():
    assert hb.Design(beta=2, variance1=1, variance2=-0.0).key == hb.Design(variance1=1.0).key


def test_data_is_the_replicate_that_was_fitted():
    study = hb.simulate(SMALL, "logistic", reps=800)
    data = study.data(design=0, rep=777)
    theirs = sm.Logit(data.y, sm.add_constant(data.x)).fit(disp=False)
    ours = study.replicates.query("rep == 777")
    np.testing.assert_allclose(ours.estimate, theirs.params, atol=1e-7)
    np.testing.assert_allclose(ours.se, theirs.bse, rtol=1e-5)
    np.testing.assert_allclose(ours.p_value, theirs.pvalues, rtol=1e-3)


@pytest.mark.parametrize(
    ("exposure", "constant_in", "balanced_in"),
    [
        ("individual", "individual", "cluster"),
        ("cluster", "cluster", None),
        ("occasion", None, "individual"),
    ],
)
def test_exposure(exposure, constant_in, balanced_in):
    data = hb.simulate(hb.Design(exposure=exposure), "logistic", reps=1).data()
    assert data.x.mean() == 0.5
    assert not constant_in or (data.groupby(constant_in).x.nunique() == 1).all()
    assert not balanced_in or (data.groupby(balanced_in).x.mean() == 0.5).all()


def test_simulation_agrees_with_enumeration_including_missing_estimates():
    design = hb.Design(-2, 1.5, clusters=1, individuals=40, repeats=1, variance1=1)
    study = hb.simulate(design, "logistic", reps=10_000)
    beta = study.summary().set_index("term").loc["beta"]
    exact = hb.finite_sample(hb.expit(-2), hb.expit(-0.5), 1, n0=20, n1=20)
    for name in "bias", "sd", "reject":
        assert abs(beta[name] - getattr(exact, name)) < 4 * beta[f"{name}_mcse"]
    expected = 10_000 * exact.undefined
    assert expected > 100
    assert abs(beta.failed - expected) < 4 * np.sqrt(expected)
    failed = study.replicates.query("status == 'failed'")
    assert len(failed) == 2 * beta.failed
    assert failed.estimate.isna().all()


def test_boundary_fits_are_kept_and_counted():
    study = hb.simulate(hb.Design(), "level1", reps=250)
    sigma = study.replicates.query("term == 'sigma'")
    assert ((sigma.estimate == 0) == (sigma.status == "boundary")).all()
    assert np.isfinite(sigma.se).all()
    assert 100 < study.summary().boundary[0] == (sigma.estimate == 0).sum()


def test_a_study_in_which_every_fit_fails_is_still_summarised():
    summary = hb.simulate(hb.Design(alpha=-40), reps=5).summary()
    assert (summary.failed == 5).all()
    assert summary.estimate.isna().all()


def test_monte_carlo_errors_match_the_spread_of_repeated_studies(rng):
    def study():
        estimate = rng.gamma(3, size=400)  # skewed, as estimates of σ are
        results = [estimate, 0.3 * estimate + rng.random(400), rng.random(400), np.zeros(400)]
        return performance(np.array([*results, np.full(400, np.inf)]), true=3.2)

    studies = pd.DataFrame([study() for _ in range(1_000)])
    for name in "estimate", "se", "reject", "ratio", "sd", "power", "mse":
        assert studies[f"{name}_mcse"].mean() == pytest.approx(studies[name].std(), rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reps": 0}, "reps must be"),
        ({"reps": 2.5}, "reps must be"),
        ({"reps": 10**12}, "reps must be"),
        ({"seed": -1}, "seed must be"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"models": ["levl1"]}, "Did you mean 'level1'"),
        ({"models": []}, "models is empty"),
        ({"designs": []}, "designs must be"),
        ({"designs": hb.Design(repeats=1)}, "σ is not identified"),
        ({"designs": hb.Design(clusters=1)}, "at least 2 clusters"),
    ],
)
def test_bad_studies_are_refused(arguments, message):
    with pytest.raises(hb.InputError, match=message):
        hb.simulate(**{"designs": SMALL} | arguments)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"variance1": -1}, "variance1"),
        ({"beta": np.nan}, "beta"),
        ({"clusters": 0}, "clusters"),
        ({"exposure": "clusters"}, "Did you mean 'cluster'"),
        ({"exposure": "occasion", "repeats": 1}, "too few repeats"),
        ({"clusters": 10**6, "individuals": 10**6}, "limit"),
    ],
)
def test_bad_designs_are_refused(fields, message):
    with pytest.raises(hb.InputError, match=message):
        hb.Design(**fields)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda study: study.summary(true={"Beta": 1}), "Did you mean 'beta'"),
        (lambda study: study.summary(true={"beta": "one"}), "beta must be a finite number"),
        (lambda study: study.summary(true=0.5), "true must be like"),
        (lambda study: study.estimates(0, "nested", "beta"), "did not fit nested, only logistic"),
        (lambda study: study.estimates(0, "logistic", "sigma"), "Choose from: alpha, beta."),
        (lambda study: study.estimates(1, "logistic", "beta"), "design must be"),
        (lambda _: hb.Design.grid(alpha=range(10**9)), "alpha has over 10,000 values"),
        (lambda _: hb.Design(individuals=range(1, 10**12)), "individuals has over"),
        (lambda _: hb.simulate(hb.Design(), inference="t"), "Choose from: adjusted, wald"),
    ],
)
def test_a_request_that_cannot_be_met_is_explained(ask, message):
    with pytest.raises(hb.InputError, match=message):
        ask(hb.simulate(hb.Design(), "logistic", reps=5))
