"""What a notebook shows its reader: prose, figures and tables that follow its parameters.

Each is an ordinary Jupyter output, so it is as true under plain papermill as in the book. The
metadata lets the book give it a number, a stable link and downloads.
"""

import base64
import inspect
import io
import os
from html import escape
from typing import Any

from IPython.display import display
from matplotlib import rc_context
from matplotlib.figure import Figure

from hetbias.display import narrow, style
from hetbias.display.markdown import without_myst
from hetbias.display.tables import Table

style.use()

_FOR_THE_SITE = "HETBIAS_SITE_BUILD" in os.environ
_WHOLE = {"bbox_inches": "tight", "pad_inches": 0.04}  # a narrow layout can push a label off


def text(markdown: str) -> None:
    """Show prose that has computed numbers in it, in MyST Markdown without headings."""
    _prose(markdown, "text")


def quotation(words: str) -> None:
    """Show a reader's own words, which are never taken for Markdown, HTML or maths."""
    _emit({"text/html": f'<blockquote class="mathjax_ignore">{escape(words)}</blockquote>'})


def title(words: str) -> None:
    """Give the page a title that depends on its parameters."""
    _emit({"text/markdown": f"**{words}**"}, kind="title", myst=f"# {words}")


def answer(markdown: str) -> None:
    """Show the chapter's question and answer. Call it last; the page prints it first."""
    _prose(markdown, "answer")


def equation(name: str, latex: str) -> None:
    """Show an equation that was derived rather than typed, with the label ``eq-NAME``."""
    myst = f"$$\n{latex}\n$$ (eq-{name})"
    _emit({"text/markdown": without_myst(myst)}, kind="text", myst=myst)


def panel(name: str) -> None:
    """Put a live form here on the book's site. Anywhere else, a note says that there is one."""
    note = "*This form is only on the book's website.*"
    _emit({"text/markdown": note}, kind="panel", panel=name)


def figure(
    drawing: Figure, name: str, caption: str, alt: str, panel: str | None = None, **settings: float
) -> None:
    """Show a figure with the label ``fig-NAME``, and links to it as SVG and PDF.

    `caption` says what to see, and `alt` describes it to those who cannot. With the name of a live
    `panel`, the figure stands in for that panel until it is used, and `settings` are the values of
    its fields that the figure shows.
    """
    svg, pdf = _svg(drawing), io.BytesIO()
    # Journals want Type 42 fonts, which take a sixth of a quick build's time. Slides do not.
    with rc_context({"pdf.fonttype": 3} if _FOR_THE_SITE else {}):
        drawing.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    if _FOR_THE_SITE:
        narrow.rearrange(drawing)
    caption, alt = _one_line(caption), _one_line(alt)
    _emit(
        {"image/svg+xml": svg, "text/plain": alt},
        kind="figure",
        name=name,
        caption=caption,
        alt=alt,
        pdf=base64.b64encode(pdf.getvalue()).decode(),
        narrow=_svg(drawing, **_WHOLE) if _FOR_THE_SITE else None,
        panel=panel,
        settings={field: f"{value:.15g}" for field, value in settings.items()},
    )
    _emit({"text/markdown": f"Figure *{name}*. {without_myst(caption)}"}, kind="caption")


def table(results: Table, name: str, caption: str, folded: str = "") -> None:
    """Show a `Table` with the label ``tab-NAME``, and a link to the same numbers as CSV.

    A long table is `folded` away behind those words.
    """
    caption = _one_line(caption)
    _emit({"text/markdown": f"Table *{name}*. {without_myst(caption)}"}, kind="caption")
    _emit(
        {"text/html": results._repr_html_(), "text/plain": caption},
        kind="table",
        name=name,
        caption=caption,
        csv=results.csv(),
        folded=folded,
    )


def _prose(markdown: str, kind: str) -> None:
    myst = inspect.cleandoc(markdown)
    _emit({"text/markdown": without_myst(myst)}, kind=kind, myst=myst)


def _svg(drawing: Figure, **options: Any) -> str:
    """This settles the layout. Left to itself, `savefig` would draw each format twice."""
    if layout := drawing.get_layout_engine():
        layout.execute(drawing)
    drawing.set_layout_engine(None)
    svg = io.StringIO()
    drawing.savefig(svg, format="svg", metadata={"Date": None}, **options)
    return svg.getvalue()


def _emit(data: dict[str, str], **metadata: Any) -> None:
    display(data, raw=True, metadata={"hetbias": metadata})


def _one_line(words: str) -> str:
    return " ".join(words.split())
