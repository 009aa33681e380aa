"""Options that several subcommands share."""

import io
from pathlib import Path
from typing import Any

import click

from hetbias import checks
from hetbias.inputs.numerals import typed_list
from hetbias.simulation.saving import write_whole

PATH = click.Path(path_type=Path)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")


def numbers(*names: str, **settings: Any) -> Any:
    """An option for a list of numbers. It is None if it is not given."""

    def read(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
        values = [value for text in given for value in typed_list(text, r"[,\s\[\]]")]
        return values if given else None

    return click.option(*names, multiple=True, callback=read, metavar="X[,X...]", **settings)


def plot(what: str) -> Any:
    def checked(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
        if path:
            checks.choice("kind of figure file", path.suffix.lower(), [".svg", ".pdf", ".png"])
        return path

    text = f"Save {what} as SVG, PDF or PNG."
    return click.option("--plot", type=PATH, metavar="FILE", callback=checked, help=text)


def save_figure(figure: Any, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:], dpi=200)
    write_whole(path, content.getvalue())


def output(default: str | None, meaning: str) -> Any:
    return click.option("-o", "--output", type=PATH, default=default, metavar="DIR", help=meaning)


def parameter_file(meaning: str) -> Any:
    return click.option("-f", "--file", type=PATH, metavar="FILE.yml", help=meaning)


def _reachable(context: click.Context, option: click.Parameter, address: str | None) -> str | None:
    if address:
        from hetbias.simulation.dask_backend import connected

        with connected(address):
            pass
    return address


jobs = click.option("--jobs", type=click.IntRange(min=1), help="Cores to use.  [default: all]")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", callback=_reachable, help="Simulate on a Dask cluster."
)
