"""Links that open a chapter on Binder or Colab, once the book has a repository."""

import re
from dataclasses import dataclass
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode

from hetbias.checks import InputError

SITE_BRANCH = "gh-pages"
"""Both services need an .ipynb in git, and this is where the Pages workflow puts them."""


@dataclass(frozen=True)
class Repository:
    name: str
    """As owner/name."""
    branch: str

    @classmethod
    def at(cls, url: str, branch: str) -> "Repository":
        match = re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+?)(\.git)?/?", url)
        if not match:
            raise InputError(
                f"The repository must be like https://github.com/OWNER/NAME, not {url!r}."
            )
        return cls(match[1], branch)

    @property
    def url(self) -> str:
        return f"https://github.com/{self.name}"

    def links(self, notebook: str) -> str:
        """Markdown links to `notebook`, a path within the published site."""
        # Binder builds the environment from the sources, and nbgitpuller fetches the notebook.
        folder = self.name.partition("/")[2]
        pull = f"git-pull?repo={self.url}&branch={SITE_BRANCH}&urlpath=lab/tree/{folder}/{notebook}"
        binder = (
            f"https://mybinder.org/v2/gh/{self.name}/{self.branch}?urlpath={quote(pull, safe='')}"
        )
        colab = (
            f"https://colab.research.google.com/github/{self.name}/blob/{SITE_BRANCH}/{notebook}"
        )
        return f"Open it on [Binder]({binder}) or [Colab]({colab})."

    def prepare_for_colab(self, notebook: NotebookNode) -> None:
        """Add a first cell that installs the package there, and does nothing elsewhere."""
        requirement = f"hetbias[book] @ git+{self.url}@{self.branch}"
        source = (
            f'import sys\n\nif "google.colab" in sys.modules:\n    %pip install -q "{requirement}"'
        )
        notebook.cells.insert(0, nbformat.v4.new_code_cell(source))
