"""What a notebook shows its reader: prose, figures and tables that follow its parameters.

Each is an ordinary Jupyter output, so it is as true under plain papermill as in the book. The
metadata lets the book give it a number, a stable link and downloads.
"""

import base64
import inspect
import io
from html import escape
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from hetbias.display import style
from hetbias.display.tables import table_body, to_csv

style.use()


def text(markdown: str) -> None:
    """Show prose that has computed numbers in it.

    Parameters
    ----------
    markdown : str
        MyST Markdown, which may hold maths, citations and cross-references. The indentation
        that its lines share is removed.
    """
    _emit({"text/markdown": inspect.cleandoc(markdown)})


def quotation(words: str) -> None:
    """Show a reader's own words as a quotation.

    Parameters
    ----------
    words : str
        Plain text. It is never taken for Markdown, HTML or maths.
    """
    _emit({"text/html": f'<blockquote class="mathjax_ignore">{escape(words)}</blockquote>'})


def title(words: str) -> None:
    """Give the page a title that depends on its parameters.

    Parameters
    ----------
    words : str
        One line of Markdown.
    """
    _emit({"text/markdown": f"# {words}"}, kind="title")


def answer(markdown: str) -> None:
    """Show the chapter's question and answer, which the page prints under its title.

    Call it last, once the numbers are known.

    Parameters
    ----------
    markdown : str
        MyST Markdown, as for `text`.
    """
    _emit({"text/markdown": inspect.cleandoc(markdown)}, kind="answer")


def equation(name: str, latex: str) -> None:
    """Show a numbered equation that was derived rather than typed.

    Parameters
    ----------
    name : str
        The equation's label is ``eq-NAME``.
    latex : str
        The equation, without dollar signs.
    """
    _emit({"text/markdown": f"$$\n{latex}\n$$"}, kind="equation", name=name)


def figure(drawing: Figure, name: str, caption: str, alt: str, panel: str | None = None) -> None:
    """Show a numbered figure, with links to it as SVG and PDF.

    Parameters
    ----------
    drawing : matplotlib.figure.Figure
        The finished figure.
    name : str
        Its label is ``fig-NAME``, and its files are ``figures/NAME.svg`` and ``figures/NAME.pdf``.
    caption : str
        What to see in it, in Markdown.
    alt : str
        A description for those who cannot see it.
    panel : str, optional
        The name of a live panel. The figure stands in for the panel until it is used.
    """
    svg, pdf = io.StringIO(), io.BytesIO()
    drawing.savefig(svg, format="svg", metadata={"Date": None})
    drawing.set_layout_engine("none")  # the layout is settled; redoing it doubles the time
    drawing.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    caption, alt = _one_line(caption), _one_line(alt)
    _emit(
        {"image/svg+xml": svg.getvalue(), "text/plain": alt},
        kind="panel" if panel else "figure",
        name=name,
        caption=caption,
        alt=alt,
        pdf=base64.b64encode(pdf.getvalue()).decode(),
        panel=panel,
    )
    _emit({"text/markdown": caption}, kind="caption")


def table(
    shown: pd.DataFrame, name: str, caption: str, data: pd.DataFrame, folded: str = ""
) -> None:
    """Show a numbered table, with a link to its numbers as CSV.

    Parameters
    ----------
    shown : pandas.DataFrame
        The table as it is printed. Each value is text or a `tables.Cell`.
    name : str
        Its label is ``tab-NAME``, and its file is ``tables/NAME.csv``.
    caption : str
        What to see in it, in Markdown.
    data : pandas.DataFrame
        The unrounded numbers, for the file.
    folded : str, optional
        Words behind which a long table is folded away.
    """
    caption, body = _one_line(caption), table_body(shown)
    _emit({"text/markdown": caption}, kind="caption")
    _emit(
        {"text/html": f"<table>{body}</table>", "text/plain": caption},
        kind="table",
        name=name,
        caption=caption,
        csv=to_csv(data),
        folded=folded,
    )


def _emit(data: dict[str, str], **metadata: Any) -> None:
    display(data, raw=True, metadata={"hetbias": metadata})


def _one_line(words: str) -> str:
    return " ".join(words.split())
