"""`hetbias bias`."""

import json
import textwrap
from pathlib import Path
from typing import Any

import click

import hetbias
from hetbias.checks import InputError
from hetbias.cli import options
from hetbias.display.bias import correlations, sensitivity_rows
from hetbias.display.words import plain, text_table
from hetbias.theory import scales
from hetbias.theory.sensitivity import ASSUMPTIONS, convert


@click.command()
@click.option("--p0", type=float, help="Risk of the unexposed at ε = 0.")
@click.option("--p1", type=float, help="Risk of the exposed at ε = 0.")
@click.option("--risk0", type=float, help="Average risk of the unexposed.")
@click.option("--risk1", type=float, help="Average risk of the exposed.")
@click.option("--odds-ratio", "--odds_ratio", type=float, help="An odds ratio to convert.")
@click.option("--interval", type=(float, float), metavar="LOW HIGH", help="Its confidence limits.")
@click.option(
    "--given",
    type=click.Choice(["marginal", "conditional"]),
    help="Which kind of odds ratio it is.  [default: marginal]",
)
@options.numbers("--variance", help="Heterogeneity as the variance of ε,")
@options.numbers("--sigma", help="or as its standard deviation,")
@options.numbers("--icc", help="or as the latent ICC, σ² / (σ² + π²/3),")
@options.numbers(
    "--observed-icc", "--observed_icc", help="or as the ICC of 0/1 outcomes among the unexposed,"
)
@options.numbers("--mor", help="or as a median odds ratio.")
@options.plot("the converted odds ratio")
@options.as_json
def bias(as_json: bool, **flags: Any) -> None:
    """How far heterogeneity shrinks an odds ratio.

    \b
    From conditional risks:  hetbias bias --p0 .27 --p1 .73 --variance 1
    From observed risks:     hetbias bias --risk0 .1 --risk1 .2 --icc .2
    From a published result: hetbias bias --odds-ratio 1.8 --interval 1.2 2.7 --risk0 .1
    """
    given = {name: value for name, value in flags.items() if value is not None}
    if "odds_ratio" in given and not given.keys() & {"p1", "risk1"}:
        _convert(as_json, given.pop("plot", None), given)
        return
    amounts = {name: given.pop(name) for name in scales.NAMES if name in given}
    if set(given) not in ({"p0", "p1"}, {"risk0", "risk1"}) or not amounts:
        raise InputError(
            "Give --p0 and --p1, or --risk0 and --risk1, with --variance; or give --odds-ratio "
            "with --risk0. Only the last takes --interval, --given and --plot."
        )
    compute = hetbias.bias if "p0" in given else hetbias.conditional
    variances = scales.variances(amounts, given.get("risk0"), given.get("p0"))
    results = [compute(**given, variance=variance) for variance in variances]
    records = [result.to_dict() for result in results]
    text = "\n\n".join(f"{result}\n{correlations(result)}" for result in results)
    click.echo(json.dumps(records if len(records) > 1 else records[0]) if as_json else text)


def _convert(as_json: bool, plot: Path | None, arguments: dict[str, Any]) -> None:
    table, given = convert(**arguments), arguments.get("given", "marginal")
    if plot:
        scale = next((name for name in scales.NAMES if name in arguments), "variance")
        options.save_figure(hetbias.plot_sensitivity(hetbias.sensitivity(**arguments), scale), plot)
    if as_json:
        rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        click.echo(json.dumps({"given": given, "assumptions": ASSUMPTIONS, "rows": rows}))
        return
    baseline = arguments.get("risk0") or arguments["p0"]
    odds_ratio = plain(arguments["odds_ratio"])
    click.echo(f"A {given} odds ratio of {odds_ratio}, at a baseline risk of {plain(baseline)}:\n")
    click.echo(text_table(sensitivity_rows(table, given)))
    click.echo(f"\n{textwrap.fill(ASSUMPTIONS, 76)}")
