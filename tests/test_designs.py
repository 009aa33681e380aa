"""Allocation, cluster sizes and exposed shares, and the replicates that they give."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

import hetbias as hb

SIZES = [10, 12, 15, 20, 100, 120, 150, 200]
TRIAL = {"beta": 0, "repeats": 1, "exposure": "cluster", "variance2": 0.3}


def digest_of(design, rep):
    rows = hb.simulate(design, "logistic", rep + 1).data(rep=rep)
    return hashlib.sha256(rows.to_csv(lineterminator="\n").encode()).hexdigest()[:12]


def clusters_of(design, reps):
    """Each cluster's size and exposed share, as two frames with a row for each replicate."""
    study = hb.simulate(design, "logistic", reps)
    by_cluster = [study.data(rep=rep).groupby("cluster").x for rep in range(reps)]
    sizes = pd.DataFrame([x.size() // design.repeats for x in by_cluster])
    return sizes, pd.DataFrame([x.mean() for x in by_cluster])


@pytest.mark.parametrize(
    ("fields", "digest"),
    [
        ({"variance1": 0.5, "variance2": 0.5}, "f2e8c9aa3d16"),
        (
            {
                "exposure": "cluster",
                "variance2": 1,
                "repeats": 1,
                "individuals": 500,
                "clusters": 30,
            },
            "9c7403221d2f",
        ),
        (
            {
                "individuals": [9, 40],
                "share": 0.3,
                "variance1": 1,
                "shape": "skewed",
                "variance_ratio": 2,
            },
            "20497fb8e274",
        ),
        (
            {"exposure": "occasion", "repeats": 5, "individuals": [3, 2, 7], "variance2": 1},
            "d10888e285cd",
        ),
        (
            {
                "exposure": "cluster",
                "individuals": [10, 40, 20],
                "variance2": 1,
                "share": 0.3,
                "allocation": "alternate",
            },
            "1bc1abdce5d0",
        ),
    ],
)
def test_a_design_draws_the_data_that_it_drew_in_0_2_0(fields, digest):
    assert digest_of(hb.Design(**fields), rep=299) == digest


def test_every_allocation_is_equally_likely_in_each_replicate():
    sizes, exposed = clusters_of(hb.Design(clusters=4, individuals=[9, 2, 30, 5], **TRIAL), 300)
    assert (sizes == [2, 5, 9, 30]).all(axis=None)
    allocations = exposed.value_counts()
    assert len(allocations) == 6
    assert stats.chisquare(allocations).pvalue > 0.001


def test_the_order_of_the_sizes_matters_only_if_they_alternate():
    def false_positives(sizes, allocation):
        design = hb.Design(clusters=8, individuals=sizes, allocation=allocation, **TRIAL)
        return hb.simulate(design, "level2", 2_000).summary().power[1]

    interleaved = [10, 100, 12, 120, 15, 150, 20, 200]
    assert false_positives(SIZES, "random") == false_positives(interleaved, "random")
    assert false_positives(SIZES, "alternate") - false_positives(interleaved, "alternate") > 0.05


def test_monte_carlo_errors_hold_when_the_layout_varies():
    # One allocation for each block would make the studies differ by more than their errors say.
    design = hb.Design(clusters=4, individuals=[3, 5, 200, 300], **TRIAL)
    studies = [hb.simulate(design, "firth", 250, seed).summary().iloc[1] for seed in range(150)]
    studies = pd.DataFrame(studies)
    for name in "se", "power", "mse":
        assert studies[name].std() == approx(studies[f"{name}_mcse"].mean(), rel=0.2)


@pytest.mark.parametrize("clusters", [3, 12])
def test_a_list_of_any_length_uses_its_sizes_equally_often(clusters):
    listed = [4, 8, 15, 16, 23]
    sizes, _ = clusters_of(hb.Design(clusters=clusters, individuals=listed, **TRIAL), 200)
    uses = pd.DataFrame({size: (sizes == size).sum(axis=1) for size in listed})
    assert set(uses.to_numpy().flat) == {clusters // 5, clusters // 5 + 1}
    assert uses.mean().tolist() == approx([clusters / 5] * 5, abs=0.12)


def test_alternate_clusters_take_any_list_in_order():
    design = hb.Design(clusters=5, individuals=[7, 3], allocation="alternate", **TRIAL)
    sizes, exposed = clusters_of(design, 3)
    assert (sizes == [7, 7, 3, 3, 3]).all(axis=None)
    assert (exposed == [0, 1, 0, 1, 0]).all(axis=None)


@pytest.mark.parametrize(("mean", "cv", "repeats"), [(37.5, 0.6, 1), (4, 1.2, 1), (12, 0.3, 2)])
def test_sizes_have_their_mean_and_cv(mean, cv, repeats):
    sizes, _ = clusters_of(hb.Design(clusters=500, individuals=mean, cv=cv, repeats=repeats), 20)
    assert not sizes.duplicated().any()
    sizes = sizes.to_numpy()
    assert sizes.min() >= 1
    assert sizes.mean() == approx(mean, rel=4 * cv / np.sqrt(sizes.size))
    assert sizes.std() / sizes.mean() == approx(cv, rel=0.05)


@pytest.mark.parametrize("exposure", ["individual", "occasion"])
def test_clusters_can_have_different_shares(exposure):
    design = hb.Design(clusters=6, individuals=8, repeats=4, exposure=exposure, share=[0, 0.25, 1])
    _, exposed = clusters_of(design, 5)
    assert (np.sort(exposed) == [0, 0, 0.25, 0.25, 1, 1]).all()
    by_person = hb.simulate(design, "logistic", 1).data().groupby("individual").x
    assert (by_person.size() == 4).all()
    assert by_person.nunique().max() == (2 if exposure == "occasion" else 1)


def test_unequal_shares_break_the_level_1_interval_and_not_the_nested_one():
    design = hb.Design(variance1=0.5, variance2=0.5, share=[3 / 32, 29 / 32])
    summary = hb.simulate(design, ["level1", "nested"], 1_000, inference="adjusted").summary()
    level1, nested = summary.query("term == 'beta'").coverage
    assert level1 < 0.82
    assert nested == approx(0.95, abs=0.025)


VARYING = [
    hb.Design(-1, 0.7, 8, SIZES, 1, 0.4, 0.3, "cluster"),
    hb.Design(-2, 0.7, 9, 30, 1, 0, 0.05, "cluster", share=1 / 3, cv=1.2),
    hb.Design(-1, 0.7, 10, 20, 1, 0, 0.5, share=[0.1, 0.8], cv=0.5),
    hb.Design(-1, 0.7, 7, [2, 5, 30], 3, 0.6, 0.4, "cluster"),
    hb.Design(-1, 0.7, 8, 9, 2, 0.6, 0.4, share=[0, 0.5], cv=0.8),
    hb.Design(-1, 0.7, 6, 8, 4, 0.6, 0.4, "occasion", share=[0.25, 0.5, 1], cv=0.7),
]
GROUPS = {"level2": ["cluster"], "level1": ["individual"], "nested": ["cluster", "individual"]}


def test_counts_keep_their_random_streams():
    # If these change, so does every result that anyone has cited.
    pinned = "e8a07a54fcae d241c4a4c53c e3ced5b0afac 1de575d500fa 662debd862ed 5b45644d3533"
    assert [digest_of(design, rep=0) for design in VARYING] == pinned.split()


@pytest.mark.parametrize("design", VARYING)
def test_a_replicate_of_counts_is_analysed_as_fit_would_analyse_its_rows(design):
    models = list(GROUPS) if design.repeats > 1 else ["level2"]
    study = hb.simulate(design, models, 1_010, inference="adjusted")
    chosen = study.replicates.query("term == 'beta' and rep in (0, 1, 2, 100, 1009)")
    for row in chosen.itertuples():
        fit = hb.fit("y ~ x", study.data(rep=row.rep), GROUPS[row.model])
        assert row.estimate == approx(fit.params.x, abs=1e-5)
        refitted = [fit.bse.x, fit.df.x, fit.pvalues.x]
        assert [row.se, row.df, row.p_value] == approx(refitted, rel=2e-3)


@pytest.mark.parametrize("design", VARYING)
def test_the_ordinary_fits_of_counts_are_statsmodels_fits_of_the_rows(design):
    study = hb.simulate(design, ["logistic", "robust", "firth"], 5)
    rows = study.data(rep=4)
    ours = study.replicates.query("rep == 4 and term == 'beta'").set_index("model")
    model = sm.Logit(rows.y, sm.add_constant(rows.x))
    plain = model.fit(disp=0)
    options = {"groups": rows.cluster, "use_correction": False}
    robust = model.fit(disp=0, cov_type="cluster", cov_kwds=options)
    (a, b), (c, d) = pd.crosstab(rows.x, rows.y).to_numpy() + 0.5
    assert ours.estimate.tolist() == approx([plain.params.x] * 2 + [np.log(a * d / (b * c))])
    scale = np.sqrt(design.clusters / (design.clusters - 1))
    assert ours.se.tolist()[:2] == approx([plain.bse.x, robust.bse.x * scale], rel=1e-4)


@pytest.mark.parametrize(
    "design",
    [
        hb.Design(-1, 1, 10, 12, 1, 1.5, 0.4, "cluster", shape="skewed", variance_ratio=2),
        hb.Design(-1, 1, 10, 12, 1, 1.5, 0.4, share=0.25),
        hb.Design(-1, 1, 8, 6, 3, 1.5, 0.4, shape="two-point", variance_ratio=0.5),
        hb.Design(-1, 1, 8, [3, 9], 4, 0.5, 1, "occasion", share=0.25, variance_ratio=3),
    ],
)
def test_counts_have_the_distribution_that_rows_have(design):
    models = ["firth", "level2", *["level1"] * (design.repeats > 1)]
    both = hb.simulate([design, replace(design, as_counts=True)], models, 3_000).summary()
    rows, counts = (part.reset_index() for _, part in both.groupby("design"))
    for name in "estimate", "sd":
        gap = (rows[name] - counts[name]) / np.hypot(rows[f"{name}_mcse"], counts[f"{name}_mcse"])
        assert 0 < gap.abs().max() < 4


def test_the_events_of_a_count_fall_on_any_of_its_rows():
    design = hb.Design(0, 0, 2, 2_000, 1, exposure="cluster", as_counts=True)
    y = hb.simulate(design, "logistic", 1).data().y
    assert abs(y.autocorr()) < 0.06


@pytest.mark.parametrize(
    "design",
    [
        hb.Design(clusters=2, individuals=2, cv=3, share=0.3, variance2=1),
        hb.Design(clusters=2, individuals=[1, 1, 1, 9], repeats=2, exposure="cluster"),
        hb.Design(-30, 0, 4, 5, 2, cv=1),
        hb.Design(clusters=3, individuals=3, repeats=2, variance1=400, variance2=400, cv=2),
    ],
)
def test_degenerate_replicates_fail_quietly(design):
    models = ["logistic", "robust", "firth", *GROUPS]
    fits = hb.simulate(design, models, 100, inference="adjusted").replicates
    assert (fits.estimate.isna() == (fits.status == "failed")).all()
    assert (fits.query("model == 'firth'").status == "ok").all()


def test_counts_allow_a_trial_that_is_too_large_to_list():
    design = hb.Design.trial(0.3, 0.2, observed_icc=0.02, size=1_000_000, clusters=40)
    study = hb.simulate(design, "level2", 200)
    assert study.summary().estimate.tolist() == approx(study.summary().true.tolist(), abs=0.03)
    with pytest.raises(hb.InputError, match="40,000,000 rows"):
        study.data()


def test_designs_are_equal_just_when_they_draw_the_same_data():
    assert hb.Design(allocation="alternate") == hb.Design()
    assert hb.Design(as_counts=True) != hb.Design()
    unequal = hb.Design(individuals=[5, 9], exposure="cluster")
    assert unequal == replace(unequal, individuals=[9, 5], as_counts=True)
    assert unequal != replace(unequal, allocation="alternate")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"individuals": [5, 9], "cv": 0.5}, "not both"),
        ({"individuals": 7.5}, "whole number"),
        ({"cv": 60}, "cv must be a number from 0 to 3"),
        ({"cv": 0.5, "clusters": 1}, "at least 2 clusters"),
        ({"share": [0.2, 0.8], "exposure": "cluster"}, "one number"),
        ({"share": [0.2, 0.4, 0.8], "clusters": 2}, "more shares than"),
        ({"share": [0.1, 0.2], "exposure": "occasion"}, "too few repeats"),
        ({"share": [1, 1]}, "strictly between"),
        ({"allocation": "randomised"}, "Did you mean 'random'"),
        ({"as_counts": "yes"}, "True or False"),
        ({"individuals": 100_000, "cv": 1}, "limit"),
    ],
)
def test_a_design_that_cannot_be_drawn_is_refused(fields, message):
    with pytest.raises(hb.InputError, match=message):
        hb.Design(**fields)
