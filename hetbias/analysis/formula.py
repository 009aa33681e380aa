"""What a formula asks for, and the R habits that mean something else here."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from formulaic import Formula
from formulaic.errors import FormulaicError

from hetbias.checks import InputError

_MODULES = {"np", "contr", "int", "float", "str"}
_QUOTED = re.compile(r"`([^`]*)`")
_RANDOM = re.compile(r"\+?\s*\(([^()|]*)\|\|?([^()|]*)\)")
_REST = re.compile(r"(?<![^\s~+(-])\.(?![^\s+)*:^-])")


@dataclass(frozen=True)
class Parsed:
    outcome: Any
    """formulaic's factor on the left of the ~."""
    terms: Any
    outcome_columns: list[str]
    covariates: list[str]
    categorical: set[str]
    """The columns given to C()."""

    @cached_property
    def plain(self) -> list[str]:
        """The terms' names, if each is the intercept or a column as it stands."""
        names = []
        for factor, *others in (term.factors for term in self.terms):
            is_column = factor.eval_method.value == "lookup"
            if others or not (is_column or factor.expr == "1"):
                return []
            names.append(factor.expr if is_column else "Intercept")
        return names


def uses_every_column(text: str) -> bool:
    return bool(_REST.search(_QUOTED.sub("name", text)))


@lru_cache(maxsize=100)
def parse(text: str, rest: tuple[str, ...] = ()) -> Parsed:
    """`rest` is the columns that a lone dot stands for."""
    if _outside_brackets(text).count("~") != 1:
        raise InputError(f'The formula must look like "y ~ x + age", not {text!r}.')
    _refuse_r_syntax(text)
    context = {"__formulaic_variables_available__": list(rest)}
    try:
        formula = Formula.from_spec(text, context=context)
        outcome = [factor for term in formula.lhs for factor in term.factors]
        factors = [factor for term in formula.rhs for factor in term.factors]
        if len(outcome) != 1 or not columns_of(outcome[0]):
            raise InputError(f"The formula {text!r} needs one outcome to the left of the ~.")
        covariates = list(dict.fromkeys(name for f in factors for name in columns_of(f)))
        outcome_columns = columns_of(outcome[0])
    except InputError:
        raise
    except (FormulaicError, SyntaxError, AttributeError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read the formula {text!r}: {cause} Put a name with spaces in `backticks`."
        ) from None
    if not factors:
        raise InputError(f"The formula {text!r} has no terms. Use y ~ 1 for an intercept alone.")
    for factor in factors:
        if factor.eval_method.value == "python" and not columns_of(factor):
            raise InputError(f"{factor.expr} reads no column. Rename any that has a Python name.")
    calls = [call for factor in factors for call in _calls(factor)]
    for name in {ast.unparse(call.func) for call in calls}.union(["Intercept"]) & set(covariates):
        raise InputError(f"{name} has its own meaning in this formula. Rename that column.")
    wrapped = [call.args[0] for call in calls if ast.unparse(call.func) == "C" and call.args]
    categorical = set(filter(None, map(_column_name, wrapped)))
    return Parsed(outcome[0], formula.rhs, outcome_columns, covariates, categorical)


def columns_of(factor: Any) -> list[str]:
    """The columns that a factor reads. formulaic's own list misses those inside poly() or bs()."""
    if factor.eval_method.value != "python":
        return [factor.expr] if factor.eval_method.value == "lookup" else []
    tree, not_columns = _tree(factor.expr), []
    for call in _calls(factor):
        not_columns.append(call.func)
        if ast.unparse(call.func) == "C":  # the rest names a coding, such as Sum
            not_columns += [*call.args[1:], *(keyword.value for keyword in call.keywords)]
    names = (_column_name(node) for node in ast.walk(tree) if node not in not_columns)
    return [name for name in names if name and name not in _MODULES]


@lru_cache(maxsize=1_000)
def _tree(expression: str) -> ast.AST:
    return ast.parse(_QUOTED.sub(lambda name: f"Q({name[1]!r})", expression))


def _calls(factor: Any) -> list[ast.Call]:
    if factor.eval_method.value != "python":
        return []
    return [node for node in ast.walk(_tree(factor.expr)) if isinstance(node, ast.Call)]


def _column_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "Q":
        return str(ast.literal_eval(node.args[0]))
    return node.id if isinstance(node, ast.Name) else None


def _outside_brackets(text: str) -> str:
    """The formula with each bracketed part reduced to a dash, and each quoted name to a word."""
    text, removed = _QUOTED.sub("name", text), 1
    while removed:
        text, removed = re.subn(r"\([^()]*\)|\{[^{}]*\}", "-", text)
    return text


def _refuse_r_syntax(text: str) -> None:
    random = _RANDOM.findall(text)
    if any(effect.strip() != "1" for effect, _ in random):
        raise InputError("Random slopes are not supported: hetbias fits random intercepts only.")
    if random:
        fixed = re.sub(
            r"~\s*(\+|$)", lambda m: "~" if m[1] else "~ 1", _RANDOM.sub("", text).strip()
        )
        names = (name.strip() for _, group in random for name in re.split("[/:]", group))
        groups = list(dict.fromkeys(names))
        flags = " ".join(f"--group {name}" for name in groups)
        raise InputError(
            "Name the groups apart from the formula, outermost first: "
            f'hb.fit("{fixed}", data, groups={groups}), or hetbias fit FILE "{fixed}" {flags}'
        )
    if "|" in _outside_brackets(text):
        raise InputError("A formula cannot hold |. Name the groups with groups= (or --group).")
    if power := re.search(r"(\w+)\s*(?:\*\*|\^)\s*(\d)", _outside_brackets(text)):
        raise InputError(f"In a formula, a power needs I(): write I({power[1]}**{power[2]}).")
    if "cbind(" in text:
        raise InputError('Write "events ~ x" and give the totals with trials= (or --trials).')
    if re.search(r"\boffset\(", text):
        raise InputError("Give the offset's column with offset= (or --offset), not in the formula.")
