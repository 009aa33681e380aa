"""`hetbias power`."""

from pathlib import Path
from typing import Any

import click

import hetbias
from hetbias.checks import InputError
from hetbias.cli import options
from hetbias.display.words import strict_json
from hetbias.estimation import INFERENCES
from hetbias.inputs.numerals import typed

_TARGET = 0.8
_QUICK = 200  # clusters; a curve around more takes too long to give unasked
_LATENT = (
    "--icc was taken as the latent ICC. The ICC in a trial's report or a design effect is usually "
    "the observed one, and taking that for the latent one overstates power. If yours is, give it "
    "as --observed-icc."
)


@click.command(context_settings={"show_default": True})
@click.option("--risk0", type=float, required=True, help="Average risk in the control arm.")
@click.option("--risk1", type=float, required=True, help="Average risk in the treated arm.")
@click.option(
    "--observed-icc",
    "--observed_icc",
    type=float,
    help="The ICC of the 0/1 outcomes in the control arm, as trial reports usually give it.",
)
@click.option("--icc", type=float, help="Or the latent ICC of a mixed model, which is larger.")
@click.option("--size", metavar="N", help="The mean number of people in a cluster.")
@options.numbers("--sizes", help="Or a list of the sizes that you expect.")
@click.option("--cv", default=0.0, help="The coefficient of variation around a mean size.")
@options.numbers("--clusters", help="Numbers of clusters to try, counting both arms.")
@click.option(
    "--power",
    "target",
    type=float,
    help=f"Find the clusters needed for this power.  [default: {_TARGET}, without --clusters]",
)
@click.option("--share", default=0.5, help="The share of the clusters that are treated.")
@click.option("--alpha", default=0.05, help="The level of the two-sided test.")
@click.option(
    "--inference",
    type=click.Choice(INFERENCES),
    default="adjusted",
    help="adjusted allows for few clusters; wald is the z test of Stata and lme4.",
)
@click.option("--reps", default=2_000, help="Simulated trials behind each rate.")
@click.option("--seed", default=1, help="The seed of the random numbers.")
@options.plot("the power curve")
@options.as_json
def power(
    size: str | None,
    sizes: list[Any] | None,
    clusters: list[Any] | None,
    target: float | None,
    alpha: float,
    inference: str,
    reps: int,
    seed: int,
    plot: Path | None,
    as_json: bool,
    **stated: Any,
) -> None:
    """The power of a cluster trial, or the clusters that it needs, by simulation.

    \b
    hetbias power --risk0 .3 --risk1 .15 --observed-icc .05 --size 50 --cv .6
    hetbias power --risk0 .3 --risk1 .15 --observed-icc .05 --size 50 --clusters 8,12,16
    """
    from hetbias.display.power import described
    from hetbias.simulation.power import as_frame
    from hetbias.simulation.trial_planner import Planner
    from hetbias.theory.trials import Trial

    trial = Trial.stated(size=_size(size, sizes), **stated)
    planner = Planner.checked(trial, alpha, inference, reps, seed)
    rows, needed = planner.rows(clusters) if clusters is not None else [], None
    if target is not None or not rows:
        target = _TARGET if target is None else target
        needed = planner.needed(target)
        rows = rows or planner.rows(planner.around(needed) if plot or needed <= _QUICK else needed)
    if plot:
        options.save_figure(hetbias.plot_power(as_frame(rows, alpha)), plot)
    if as_json:
        click.echo(strict_json({"clusters_needed": needed, "target": target, "rows": rows}))
    else:
        click.echo(described(planner, rows, target, needed))
    if stated["icc"] is not None:
        click.echo(f"\n{click.wrap_text(_LATENT, 88)}", err=as_json)


def _size(size: str | None, sizes: list[Any] | None) -> Any:
    """They are two options because 1,200 could be one size or two."""
    if (size is None) == (sizes is None):
        raise InputError("Give either --size, the mean size of a cluster, or a list as --sizes.")
    if size is not None and isinstance(typed(size), str):
        raise InputError(
            f"--size takes one number, such as 1200 or 47.5, not {size!r}. For a list, use --sizes."
        )
    return sizes if size is None else typed(size)
