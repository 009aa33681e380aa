"""What the Python inside a formula does with its columns, judged from its syntax alone."""

import ast
import re
from functools import lru_cache
from typing import Any

import numpy as np

QUOTED = re.compile(r"`([^`]*)`")

_MODULES = {"np", "contr", "int", "float", "str", "bool"}
_COMPARISONS = {".eq", ".ne", ".lt", ".le", ".gt", ".ge", ".between"}
_LOOKUPS = {".isin", "np.isin", "np.digitize"}
# These take each row alone, from any of their arguments.
_ELEMENTWISE = {
    *(f"np.{name}" for name, f in vars(np).items() if isinstance(f, np.ufunc) and not f.signature),
    *["I", "abs", "round", "log", "log2", "log10", "exp", "exp2", "exp10"],
    *["np.where", "np.select", "np.clip", "np.round", "np.around", "np.nan_to_num"],
    *["np.array", "np.asarray", "np.float64", ".to_numpy"],
    *[".abs", ".round", ".clip", ".where", ".mask", ".fillna", ".isna", ".notna"],
    *[".add", ".sub", ".mul", ".div", ".floordiv", ".mod", ".pow", *_COMPARISONS],
}
# formulaic keeps what these learn from the rows fitted, and applies it to new ones.
_STATEFUL = {"center", "scale", "standardize", "poly", "bs", "cr", "cs", "cc"}
# These take each row of their first argument alone, if the others are constants.
_BY_FIRST = {
    *["C", "hashed", ".astype", ".map", ".replace", *_LOOKUPS, *_STATEFUL],
    *[".lower", ".upper", ".strip", ".len", ".slice", ".startswith", ".endswith", ".contains"],
}


@lru_cache(maxsize=1_000)
def tree(code: str) -> ast.expr:
    return ast.parse(QUOTED.sub(lambda name: f"Q({name[1]!r})", code), mode="eval").body


def of_factor(factor: Any) -> ast.expr:
    """One of formulaic's factors, be it a column, a number or Python."""
    kind = factor.eval_method.value
    return tree(f"Q({factor.expr!r})" if kind == "lookup" else factor.expr)


def column_name(node: ast.AST) -> str | None:
    """The column that `node` is, if it is no more than that."""
    if function_name(node) == "Q":
        return str(ast.literal_eval(operands(node)[0]))
    return node.id if isinstance(node, ast.Name) and node.id not in _MODULES else None


def columns_of(node: ast.AST) -> list[str]:
    """The columns that it reads. formulaic's own list misses those inside poly() or bs()."""
    if name := column_name(node):
        return [name]
    return list(dict.fromkeys(name for part in operands(node) for name in columns_of(part)))


def function_name(node: ast.AST) -> str:
    """What a call calls, as log, np.log or .clip; empty for anything else."""
    if not isinstance(node, ast.Call):
        return ""
    if isinstance(node.func, ast.Attribute) and columns_of(node.func.value):
        return f".{node.func.attr}"
    return ast.unparse(node.func)


def operands(node: ast.AST) -> list[Any]:
    """The parts that `node` computes from. A method's first is the value that it belongs to."""
    if not isinstance(node, ast.Call):
        return list(ast.iter_child_nodes(node))
    owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
    parts = [*filter(columns_of, owner), *node.args, *node.keywords]
    if function_name(node) == "C":  # a bare name after the first is a coding, such as Sum
        return parts[:1] + [p for p in parts[1:] if not column_name(getattr(p, "value", p))]
    return parts


def is_rowwise(node: ast.AST) -> bool:
    """Whether a row's value is sure not to depend on which other rows are evaluated with it."""
    if column_name(node) or not columns_of(node):
        return True
    parts, function = operands(node), function_name(node)
    if function in _BY_FIRST or _is_text_slice(node):
        return is_rowwise(parts[0]) and not any(map(columns_of, parts[1:]))
    if isinstance(node, ast.Attribute):
        return node.attr in ("str", "values") and is_rowwise(node.value)
    operators = ast.BinOp | ast.UnaryOp | ast.Compare | ast.keyword | ast.List
    across_rows = any(isinstance(part, ast.MatMult | ast.In | ast.NotIn) for part in parts)
    known = function in _ELEMENTWISE or (isinstance(node, operators) and not across_rows)
    return known and all(map(is_rowwise, parts))


def is_stateful(node: ast.AST) -> bool:
    return any(function_name(part) in _STATEFUL for part in ast.walk(node))


def steps(node: ast.AST, names: set[str]) -> list[ast.AST] | None:
    """The thresholds and bands of these columns, and of no others, through which `node` reads them.

    None if it reads them in any other way too.
    """
    read = set(columns_of(node))
    if not read & names:
        return []
    if read <= names and _is_step(node):
        return [node]
    found = [steps(part, names) for part in operands(node)]
    if column_name(node) or None in found:
        return None
    return [step for part in found for step in part or []]


def _is_step(node: ast.AST) -> bool:
    if column_name(node):
        return False
    function, parts = function_name(node), list(filter(columns_of, operands(node)))
    if isinstance(node, ast.Compare) or function in _COMPARISONS | _LOOKUPS:
        return True
    return not column_name(parts[0]) if function == "C" else all(map(_is_step, parts))


def _is_text_slice(node: ast.AST) -> bool:
    return isinstance(node, ast.Subscript) and getattr(node.value, "attr", "") == "str"
