"""The options that `fit` and `compare` share."""

from typing import Any

import click

from hetbias.estimation import INFERENCES

_FORMS = {
    "csv": ("as_csv", "Print every estimate as CSV, with odds ratios."),
    "json": ("to_json", "Print JSON."),
    "html": ("as_html", "Print the tables as HTML."),
    "markdown": ("as_markdown", "Print them as Markdown."),
    "latex": ("as_latex", "Print them as LaTeX."),
}


def _together(*options: Any) -> Any:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


arguments = _together(
    click.option(
        "-g",
        "--group",
        "groups",
        multiple=True,
        metavar="COLUMN",
        help="Give each value a random intercept. Twice for two levels, outermost first.",
    ),
    click.option("--event", metavar="LEVEL", help="The outcome's level to model."),
    click.option("--trials", metavar="COLUMN", help="Totals, for a count or a proportion."),
    click.option("--frequency", metavar="COLUMN", help="How many rows each row stands for."),
    click.option("--offset", metavar="COLUMN", help="Added to the log odds."),
    click.option("--missing", multiple=True, metavar="CODE", help="Such as -99. Repeatable."),
    click.option(
        "--inference",
        type=click.Choice(INFERENCES),
        default="adjusted",
        help="adjusted allows for few groups; wald is what Stata and lme4 print.",
    ),
    click.option(
        "--cov-type",
        "--cov_type",
        type=click.Choice(["nonrobust", "cluster"]),
        default="nonrobust",
        help="cluster gives robust errors.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--encoding", metavar="NAME", help="For text not in Unicode or Windows-1252."),
    click.option("--decimal", metavar="MARK", help="The decimal mark, where it is ambiguous."),
)
forms = _together(
    *(
        click.option(f"--{name}", "form", flag_value=method, help=meaning)
        for name, (method, meaning) in _FORMS.items()
    )
)


def show(summary: Any, form: str | None) -> None:
    click.echo(getattr(summary, form or "as_text")().rstrip("\n"))
