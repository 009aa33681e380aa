import itertools
import json
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import hetbias as hb
from hetbias.theory.marginal import marginal_slope


def marginal_log_odds_to_30_digits(p, variance):
    with mpmath.workdps(30):
        eta, sigma = mpmath.log(mpmath.mpf(p) / (1 - mpmath.mpf(p))), mpmath.sqrt(variance)
        risk = mpmath.quad(
            lambda z: mpmath.npdf(z) / (1 + mpmath.exp(-eta - sigma * z)), range(-16, 17, 2)
        )
        return float(mpmath.log(risk / (1 - risk)))


@pytest.mark.parametrize("variance", [0, 1e-8, 0.3, 1, 9, 20, 100])
@pytest.mark.parametrize(("p0", "p1"), [(1e-9, 0.3), (0.001, 1 - 1e-9), (0.97, 0.5)])
def test_exact_bias_matches_high_precision_integration(p0, p1, variance):
    b = hb.bias(p0, p1, variance)
    low, high = (marginal_log_odds_to_30_digits(p, variance) for p in (p0, p1))
    assert b.marginal_beta == pytest.approx(high - low, abs=1e-10)
    assert b.exact == b.marginal_beta - b.beta


def test_the_average_copes_with_the_ends_of_the_range():
    risk = hb.marginal_risk([-np.inf, np.nan, np.inf, 0], 1)
    np.testing.assert_allclose(risk, [0, np.nan, 1, 0.5], atol=1e-300)
    with pytest.raises(hb.InputError, match="variance"):
        hb.marginal_risk(0, np.nan)
    # So far out, risk(η) is the normal tail beyond |η| / σ, times πa / sin πa for a = |η| / σ².
    log_odds = -hb.conditional(1e-300, 0.5, 1e4).beta
    a = np.pi * -log_odds / 1e4
    assert special.log_ndtr(log_odds / 100) + np.log(a / np.sin(a)) == pytest.approx(
        np.log(1e-300), abs=1e-3
    )


def test_a_very_rare_outcome_follows_the_lognormal_mean():
    assert hb.bias(1e-200, 0.5, 4).risk0 == pytest.approx(1e-200 * np.exp(2), rel=1e-10, abs=0)


def test_series_matches_the_formulas_in_paper_1(rng):
    p, v = rng.uniform(0.01, 0.99, (2, 50)), rng.uniform(0, 2, 50)
    a = (  # from A.23
        v / 2 * (1 - 2 * p)
        + v**2 / 8 * np.polyval([-24, 36, -14, 1], p)
        + v**3 / 48 * np.polyval([-720, 1800, -1560, 540, -62, 1], p)
    )
    terms = np.diff([a, -(a**2) * (1 - 2 * p) / 2, a**3 * (1 - 3 * p + 3 * p**2) / 3], axis=1)[:, 0]
    b = hb.bias(*p, v)
    np.testing.assert_allclose([b.delta1, b.delta2, b.delta3], terms, atol=1e-12)
    np.testing.assert_allclose(b.total, terms.sum(axis=0), atol=1e-12)


def test_conditional_inverts_bias(rng):
    p, variance = hb.expit(rng.uniform(-15, 15, (2, 300))), rng.uniform(0, 10, 300) ** 2
    forward = hb.bias(*p, variance)
    back = hb.conditional(forward.risk0, forward.risk1, variance)
    np.testing.assert_allclose(back.beta, forward.beta, atol=1e-7)
    assert (forward.exact * forward.beta <= 0).all()


def test_marginal_slope_is_the_factor_for_a_small_effect():
    b = hb.bias(hb.expit(-1.0001), hb.expit(-0.9999), 2)
    assert marginal_slope(-1, 2) == pytest.approx(b.marginal_beta / b.beta)


def test_arguments_broadcast_and_scalars_stay_scalars():
    grid = hb.bias([[0.1], [0.2]], [0.3, 0.4, 0.5], 1)
    assert {np.shape(value) for value in grid.to_dict().values()} == {(2, 3)}
    assert grid.exact[1, 2] == pytest.approx(hb.bias(0.2, 0.5, 1).exact)
    assert all(isinstance(value, float) for value in vars(hb.bias(0.2, 0.5, 1)).values())


def test_finite_sample_matches_a_loop_over_every_table():
    b, n0, n1 = hb.bias(0.2, 0.7, 1.5), 12, 9
    rows = []
    for k0, k1 in itertools.product(range(1, n0), range(1, n1)):
        error = np.log(k1 * (n0 - k0) / (k0 * (n1 - k1))) - b.beta
        se = np.sqrt(1 / k0 + 1 / k1 + 1 / (n0 - k0) + 1 / (n1 - k1))
        chance = stats.binom.pmf(k0, n0, b.risk0) * stats.binom.pmf(k1, n1, b.risk1)
        rows.append((chance, error, error**2, abs(error) > stats.norm.ppf(0.975) * se))
    chance, *values = np.array(rows).T
    mean, square, reject = np.average(values, axis=1, weights=chance)
    f = hb.finite_sample(0.2, 0.7, 1.5, n0, n1)
    expected = mean, np.sqrt(square - mean**2), reject, 1 - chance.sum()
    assert (f.bias, f.sd, f.reject, f.undefined) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("p0", bad) for bad in (0, 1, 27, np.nan, "0.3", None, True, [0.2, -1])],
        *[("variance", bad) for bad in (-1, np.nan, np.inf, 1e9)],
        ("p1", 1.0),
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(hb.InputError, match=f"^{name} must be"):
        hb.bias(**{"p0": 0.2, "p1": 0.4, "variance": 1} | {name: value})


def test_bias_command(hetbias):
    arguments = "bias", "--p0", 0.27, "--p1", 0.73, "--variance", 1
    assert json.loads(hetbias(*arguments, "--json").stdout) == hb.bias(0.27, 0.73, 1).to_dict()
    assert "Exact bias at variance 1: −0.3347" in hetbias(*arguments).stdout
    refused = hetbias("bias", "--p0", 27, "--p1", 0.73, "--variance", 1)
    assert refused.exit_code == 1
    assert "p0 must be a probability" in refused.stderr


def test_the_core_imports_numpy_and_nothing_else():
    script = """
import sys
before = set(sys.modules)
import hetbias as hb, hetbias.live.panels
from hetbias.simulation.models import MODELS
from hetbias.simulation.batches import fit_batch
hb.finite_sample(0.2, 0.4, 1)
fit_batch(hb.Design(clusters=3, individuals=4), list(MODELS.values()), 1, range(1), "wald")
loaded = {name for name, module in sys.modules.items() if getattr(module, "__file__", None)}
print(*sorted({name.split(".")[0] for name in loaded - before} - sys.stdlib_module_names))
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert loaded.split() == ["hetbias", "numpy"]
