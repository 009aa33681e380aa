"""`hetbias fit`."""

from pathlib import Path
from typing import Any

import click

import hetbias
from hetbias.cli import options
from hetbias.estimation import INFERENCES


@click.command()
@click.argument("file", type=options.PATH)
@click.argument("formula")
@click.option(
    "-g",
    "--group",
    "groups",
    multiple=True,
    metavar="COLUMN",
    help="Give each value a random intercept. Twice for two levels, outermost first.",
)
@click.option("--event", metavar="LEVEL", help="The outcome's level to model.")
@click.option("--trials", metavar="COLUMN", help="Totals, if the outcome is a count or proportion.")
@click.option("--frequency", metavar="COLUMN", help="How many rows each row stands for.")
@click.option("--offset", metavar="COLUMN", help="Added to the log odds.")
@click.option(
    "--missing", multiple=True, metavar="CODE", help="A code for missing, such as -99. Repeatable."
)
@click.option(
    "--inference",
    type=click.Choice(INFERENCES),
    default="adjusted",
    help="adjusted allows for few groups; wald is what Stata and lme4 print.",
)
@click.option(
    "--cov-type",
    "--cov_type",
    type=click.Choice(["nonrobust", "cluster"]),
    default="nonrobust",
    help="cluster gives robust errors.",
)
@click.option(
    "--method",
    type=click.Choice(["wald", "profile"]),
    default="wald",
    help="Intervals for the coefficients.",
)
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="For text that is not Unicode or Windows-1252.")
@click.option("--decimal", metavar="MARK", help="The decimal mark, where it is ambiguous.")
@options.plot("a caterpillar plot of the outermost groups")
@click.option("--csv", "as_csv", is_flag=True, help="Print the tidy table as CSV.")
@options.as_json
def fit(
    file: Path, method: str, plot: Path | None, as_csv: bool, as_json: bool, **arguments: Any
) -> None:
    """Fit a random-intercept logistic model to a CSV, Excel, Stata, SPSS or SAS file.

    \b
    hetbias fit visits.csv "y ~ x + age" --group practice --group patient
    hetbias fit visits.csv "y ~ x + age + (1 | practice/patient)"
    """
    result = hetbias.fit(data=file, **arguments)
    if plot:
        options.save_figure(result.plot_groups(), plot)
    summary = result.summary(method)
    if as_csv:
        from hetbias.display.tables import to_csv

        click.echo(to_csv(summary.tidy()), nl=False)
    else:
        click.echo(summary.to_json() if as_json else summary)
