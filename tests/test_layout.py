"""The order of imports, and what notebooks may rely on."""

import ast
import re
from pathlib import Path

import pytest

import hetbias
from hetbias import book
from hetbias.publishing import catalogue

PACKAGE = Path(hetbias.__file__).parent
MANUAL = catalogue.SOURCES / "book/manual"
ORDER = [
    *["arrays", "checks", "theory", "estimation", "simulation", "inputs", "regression", "papers"],
    *["display", "book", "live", "publishing", "cli"],
]
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE)
MODULES += [PACKAGE / "arrays.py", PACKAGE / "checks.py", PACKAGE / "book.py"]


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imported(node):
    """The dotted names that a statement imports."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        assert not node.level, "Imports are absolute, so that this test can follow them."
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return []


def parts_used(node):
    """By an import, or through one of the names that `hetbias` loads on first use."""
    names = [name.split(".")[1] for name in imported(node) if name.startswith("hetbias.")]
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("hetbias", "hb"):
        names.append(node.attr)
    homes = (hetbias._HOMES.get(name, name).split(".")[0] for name in names)
    return {home for home in homes if not home.startswith("__")}


def uses(node, within=""):
    """Each part that is used, with the function or the block that uses it."""
    if isinstance(node, ast.FunctionDef):
        within = node.name
    elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        within = "annotations"
    yield from ((part, within) for part in parts_used(node))
    for child in ast.iter_child_nodes(node):
        yield from uses(child, within)


def test_the_package_has_these_parts_and_the_contributors_page_lists_them_in_order():
    assert {part_of(path) for path in PACKAGE.rglob("*.py")} == {*ORDER, "__init__", "__main__"}
    page = (MANUAL / "contributing.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(\w+)(?:/|\.py)` \|", page, re.MULTILINE) == ORDER
    named = set(re.findall(r"`((?:\w+/)?\w+\.py)`", page))
    files = [*MODULES, *Path(__file__).parent.glob("*.py")]
    assert not [name for name in named if not any(path.match(name) for path in files)]


def test_a_part_uses_only_those_above_it_except_to_display_a_result():
    backwards = {
        (path.relative_to(PACKAGE).as_posix(), within, part)
        for path in MODULES
        for part, within in uses(ast.parse(path.read_bytes()))
        if ORDER.index(part) > ORDER.index(part_of(path))
        or (part_of(path), part) == ("estimation", "theory")
    }
    assert backwards == {
        ("theory/shrinkage.py", "__str__", "display"),
        ("regression/result.py", "summary", "display"),
        ("regression/result.py", "annotations", "display"),
        ("regression/result.py", "plot_groups", "display"),
        ("regression/comparison.py", "summary", "display"),
        ("regression/comparison.py", "annotations", "display"),
        ("regression/strata.py", "summary", "display"),
        ("regression/strata.py", "annotations", "display"),
    }
    assert {re.split("[.:]", home)[0] for home in book._HOMES.values()} <= {
        *ORDER[: ORDER.index("book")]
    }


def test_working_coordinates_stay_inside_estimation():
    inside = {"optimum", "basis", "reported", "working_covariance", "working_df"}
    users = {
        part_of(path)
        for path in MODULES
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr in inside
    }
    assert users == {"estimation"}


@pytest.mark.parametrize("notebook", catalogue.notebooks().values(), ids=lambda n: n.name)
def test_a_notebook_uses_only_documented_names(notebook):
    cells = [cell.source for cell in notebook.content.cells if cell.cell_type == "code"]
    nodes = list(ast.walk(ast.parse("\n".join(cells))))
    ours = {name for node in nodes for name in imported(node) if name.startswith("hetbias")}
    assert ours <= {"hetbias", *(f"hetbias.book.{name}" for name in book.__all__)}
    modules = {"hb", *(name for name, home in book._HOMES.items() if home.endswith(":"))}
    used = {
        ast.unparse(node).removeprefix("hb.")
        for node in nodes
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in modules
    }
    assert used <= documented("api.md") | documented("notebooks.md")


def test_every_name_in_book_loads_and_is_documented():
    assert all(getattr(book, name) is not None for name in book.__all__)
    assert set(book.__all__) <= {name.split(".")[0] for name in documented("notebooks.md")}


def documented(page):
    text = (MANUAL / page).read_text(encoding="utf-8")
    return {
        *re.findall(r":: hetbias\.(?:book\.)?([\w.]+)", text),
        *re.findall(r"`([\w.]+)`", text),
    }
