"""`hetbias build` and `hetbias serve`."""

from pathlib import Path

import click

from hetbias.commands.options import PATH


@click.command()
@click.option("-o", "--output", type=PATH, default="_build", help="Writes DIR/html.", metavar="DIR")
@click.option("--quick", is_flag=True, help="Few replicates, with every page marked as such.")
@click.option("--jobs", type=click.IntRange(min=1), help="Cores to use.  [default: all]")
def build(output: Path, quick: bool, jobs: int | None) -> None:
    """Run every notebook and build the book."""
    from hetbias.publishing import book

    click.echo(f"Built {book.build(output, quick, jobs)}. Read it with: hetbias serve {output}")


@click.command()
@click.argument("folder", type=PATH, default="_build", metavar="[DIR]")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
def serve(folder: Path, port: int) -> None:
    """Serve a built book to this computer only."""
    from hetbias.publishing.serving import server

    with server(folder, port) as running:
        click.echo(f"Serving on http://127.0.0.1:{running.server_port}/ until Ctrl-C.")
        running.serve_forever()
