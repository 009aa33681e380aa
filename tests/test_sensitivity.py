import json

import numpy as np
import pytest
from scipy import special, stats

import hetbias as hb


def test_the_conditional_odds_ratio_averages_back_to_the_one_given():
    row = hb.sensitivity(odds_ratio=1.8, risk0=0.1, variance=[0, 2], interval=(1.2, 2.7)).iloc[1]

    def risk(log_odds):
        return stats.norm(scale=2**0.5).expect(lambda e: special.expit(log_odds + e))

    baseline = special.logit(row.p0)
    assert risk(baseline) == pytest.approx(0.1)
    for name, given in ("odds_ratio", 1.8), ("lower", 1.2), ("upper", 2.7):
        exposed = risk(baseline + np.log(row[f"conditional_{name}"]))
        assert exposed / (1 - exposed) * 9 == pytest.approx(given)


def test_it_works_in_both_directions():
    there = hb.sensitivity(0.4, 0.3, variance=3).iloc[0]
    for baseline in {"risk0": 0.3}, {"p0": there.p0}:
        back = hb.sensitivity(
            there.conditional_odds_ratio, variance=3, given="conditional", **baseline
        )
        assert back.iloc[0].to_numpy() == pytest.approx(there.to_numpy())


@pytest.mark.parametrize(
    "amount",
    [{"sigma": 2}, {"icc": 4 / (4 + np.pi**2 / 3)}, {"mor": np.exp(8**0.5 * stats.norm.ppf(0.75))}],
)
def test_every_scale_of_heterogeneity(amount):
    np.testing.assert_allclose(hb.sensitivity(2, 0.2, **amount), hb.sensitivity(2, 0.2, 4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"odds_ratio": -1}, "odds_ratio must be"),
        ({"risk0": 10}, "risk0 must be"),
        ({"risk0": None}, "one baseline risk"),
        ({"interval": (2.5, 3)}, "around the odds ratio"),
        ({"icc": 1}, "icc must be"),
        ({"mor": 0.5}, "mor must be"),
        ({"sigma": 1, "variance": 1}, "one way"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(hb.InputError, match=message):
        hb.sensitivity(**{"odds_ratio": 2, "risk0": 0.1} | arguments)


def test_the_command_gives_a_table_a_plot_and_its_assumptions(hetbias, tmp_path):
    flags = "bias", "--odds-ratio", 1.8, "--risk0", 0.1, "--icc", "0.1,0.3"
    rows = json.loads(hetbias(*flags, "--json").stdout)["rows"]
    assert rows == hb.sensitivity(1.8, 0.1, icc=[0.1, 0.3]).to_dict("records")
    assert "crude odds ratio" in hetbias(*flags, "--plot", tmp_path / "a.png").stdout
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert hetbias("bias", "--p0", 0.2).exit_code == 1


@pytest.mark.parametrize(
    ("typed", "variances"),
    [(["0.5,1", "2"], [0.5, 1, 2]), (["[0.5, 1e0]"], [0.5, 1]), (["1,000", "0"], [1000, 0])],
)
def test_the_command_reads_lists_as_parameters_are_read(hetbias, typed, variances):
    flags = [part for text in typed for part in ("--variance", text)]
    records = json.loads(hetbias("bias", "--p0", 0.2, "--p1", 0.4, *flags, "--json").stdout)
    assert [record["variance"] for record in records] == variances
