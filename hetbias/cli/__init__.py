"""The `hetbias` command."""

import io
import signal
import sys
from typing import Any

import click

import hetbias
from hetbias.checks import InputError, RunError
from hetbias.cli.bias import bias
from hetbias.cli.book import build, notebooks, serve
from hetbias.cli.compare import compare
from hetbias.cli.fit import fit
from hetbias.cli.power import power
from hetbias.cli.run import run
from hetbias.simulation.processes import collect_rarely


class _Group(click.Group):
    """Reports a foreseen failure as one message and exit code 1."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        collect_rarely()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # Windows' default cannot write σ to a file
        return super().main(*args, **kwargs)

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


for command in build, serve, notebooks, run, bias, fit, compare, power:
    main.add_command(command)
