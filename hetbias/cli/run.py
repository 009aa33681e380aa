"""`hetbias run`."""

import textwrap
from dataclasses import replace
from pathlib import Path

import click

from hetbias.cli import options


@click.command(add_help_option=False)
@click.argument("notebook", required=False)
@click.option(
    "-p",
    "--parameter",
    "pairs",
    type=(str, str),
    multiple=True,
    metavar="NAME VALUE",
    help="Set a parameter. Write a list as 0.5,1,2.",
)
@options.parameter_file("Parameters in YAML, or the record.yml of an earlier run.")
@options.output(None, "Where the results go.  [default: _runs/NOTEBOOK]")
@options.jobs
@options.scheduler
@click.option(
    "-h", "--help", "explain", is_flag=True, help="Show this, or a notebook's parameters."
)
def run(
    notebook: str | None,
    pairs: list[tuple[str, str]],
    file: Path | None,
    output: Path | None,
    jobs: int | None,
    scheduler: str | None,
    explain: bool,
) -> None:
    """Run one notebook with your own parameters. Alone, list the notebooks.

    \b
    hetbias run paper2 -p clusters 30 -p reps 2000 -o thirty
    """
    if explain and not notebook:
        click.echo(click.get_current_context().get_help())
        return
    from hetbias.publishing import catalogue, parameters, records

    page = catalogue.find(notebook) if notebook else None
    page, given = records.read(file, page) if file else (page, {})
    if not page and (file or pairs or output):
        raise click.UsageError("Name the notebook to run. `hetbias run` alone lists them.")
    if not page:
        for each in catalogue.notebooks().values():
            click.echo(f"{each.name:<17}{each.description}")
        click.echo("\nSee a notebook's parameters with: hetbias run NOTEBOOK --help")
        return
    if explain:
        click.echo(f"{page.notebook.description}\n\nParameters, with their defaults:")
        for parameter, value in (page.notebook.defaults | page.parameters).items():
            meaning = page.notebook.meanings.get(parameter, "")
            click.echo(textwrap.indent(f"{parameter} = {value!r}\n    {meaning}", "  "))
        return
    from hetbias.publishing import report

    values = page.parameters | parameters.typed(page.notebook, given | dict(pairs))
    folder = output or Path("_runs", page.name)
    click.echo(f"Wrote {report.run(replace(page, parameters=values), folder, jobs, scheduler)}")
