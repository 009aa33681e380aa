"""The `hetbias` command. Subcommands import what they need, so the quick ones start fast."""

import json
import signal
from pathlib import Path
from typing import Any

import click

import hetbias
from hetbias.checks import InputError, RunError

_PATH = click.Path(path_type=Path)


class _Group(click.Group):
    """Reports a foreseen failure as one message and exit code 1."""

    def invoke(self, ctx: click.Context) -> Any:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
        try:
            return super().invoke(ctx)
        except (InputError, RunError) as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}.") from None
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f"{error.name} is not installed. Install hetbias with its book extra, as in: "
                'pip install ".[book]"'
            ) from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(hetbias.__version__)
def main() -> None:
    """What unobserved heterogeneity does to a logistic regression."""


@main.command()
@click.option(
    "-o", "--output", type=_PATH, default="_build", help="Writes DIR/html.", metavar="DIR"
)
@click.option("--quick", is_flag=True, help="Few replicates, with every page marked as such.")
@click.option("--jobs", type=click.IntRange(min=1), help="Cores to use.  [default: all]")
def build(output: Path, quick: bool, jobs: int | None) -> None:
    """Run every notebook and build the book."""
    from hetbias.publishing import book

    click.echo(f"Built {book.build(output, quick, jobs)}. Read it with: hetbias serve {output}")


@main.command()
@click.argument("folder", type=_PATH, default="_build", metavar="[DIR]")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
def serve(folder: Path, port: int) -> None:
    """Serve a built book to this computer only."""
    from hetbias.publishing.serving import server

    with server(folder, port) as running:
        click.echo(f"Serving on http://127.0.0.1:{running.server_port}/ until Ctrl-C.")
        running.serve_forever()


@main.command()
@click.option("--p0", type=float, required=True, help="Risk of the unexposed at ε = 0.")
@click.option("--p1", type=float, required=True, help="Risk of the exposed at ε = 0.")
@click.option("--variance", type=float, required=True, help="Variance of ε.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def bias(p0: float, p1: float, variance: float, as_json: bool) -> None:
    """How far heterogeneity shrinks an odds ratio."""
    result = hetbias.bias(p0, p1, variance)
    click.echo(json.dumps(result.to_dict()) if as_json else result)
