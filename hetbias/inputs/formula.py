"""What a formula asks for, and the R habits that mean something else here."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from formulaic import Formula
from formulaic.errors import FormulaicError

from hetbias.checks import InputError
from hetbias.inputs import expressions, intercepts
from hetbias.inputs.expressions import QUOTED, columns_of, function_name

_REST = re.compile(r"(?<![^\s~+(-])\.(?![^\s+)*:^-])")


@dataclass(frozen=True)
class Parsed:
    outcome: str
    """All that is left of the ~."""
    outcome_parts: list[ast.expr]
    """The outcome, or the events and non-events of cbind()."""
    terms: Any
    """formulaic's fixed terms."""
    factors: dict[str, ast.expr]
    """What the terms multiply together, by formulaic's name for each."""
    categorical: set[str]
    """The columns given to C()."""
    intercepts: intercepts.Intercepts

    @cached_property
    def outcome_columns(self) -> list[str]:
        return [name for part in self.outcome_parts for name in columns_of(part)]

    @cached_property
    def reads(self) -> dict[Any, list[str]]:
        """The columns that each term reads."""
        return {
            term: [name for f in term.factors for name in columns_of(self.factors[f.expr])]
            for term in self.terms
        }

    @cached_property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.reads.values() for name in names))

    @cached_property
    def pooled(self) -> list[str]:
        """Factors such as I(age - age.mean()), which may mean something else among other rows."""
        return [name for name, node in self.factors.items() if not expressions.is_rowwise(node)]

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

    def terms_using(self, name: str) -> dict[Any, set[str]]:
        """formulaic's terms that read a column, each with all the columns that it reads."""
        return {term: set(names) for term, names in self.reads.items() if name in names}

    def shares_a_pooled_term(self, name: str) -> bool:
        return any(f.expr in self.pooled for term in self.terms_using(name) for f in term.factors)

    def steps(self, name: str) -> list[ast.AST]:
        """The thresholds and bands, such as week > 2, if the model reads `name` only through them.

        They may share it with other columns, as in weight / height**2 > 30.
        """
        nodes = self.factors.values()
        partners = {n for node in nodes if name in columns_of(node) for n in columns_of(node)}
        for names in {name}, partners:
            found = [expressions.steps(node, names) for node in nodes]
            if None not in found:
                return list({ast.dump(s): s for steps in found for s in steps or []}.values())
        return []


def uses_every_column(text: str) -> bool:
    return bool(_REST.search(QUOTED.sub("name", text)))


@lru_cache(maxsize=100)
def parse(text: str, rest: tuple[str, ...] = ()) -> Parsed:
    """`rest` is the columns that a lone dot stands for."""
    if _outside_brackets(text).count("~") != 1:
        raise InputError(f'The formula must look like "y ~ x + age", not {text!r}.')
    fixed, random = intercepts.from_formula(text)
    _refuse_r_syntax(fixed)
    context = {"__formulaic_variables_available__": list(rest)}
    try:
        formula = Formula.from_spec(fixed, context=context)
        left, right = (
            {f.expr: expressions.of_factor(f) for term in side for f in term.factors}
            for side in (formula.lhs, formula.rhs)
        )
        calls = [part for node in right.values() for part in ast.walk(node) if function_name(part)]
        wrapped = [expressions.operands(call)[0] for call in calls if function_name(call) == "C"]
        categorical = set(filter(None, map(expressions.column_name, wrapped)))
        if len(left) != 1 or not any(map(columns_of, left.values())):
            raise InputError(f"The formula {text!r} needs one outcome to the left of the ~.")
        ((outcome, node),) = left.items()
        parsed = Parsed(outcome, _outcome_parts(node), formula.rhs, right, categorical, random)
        reserved = {"Intercept", *map(function_name, calls)} & set(parsed.covariates)
    except InputError:
        raise
    except (FormulaicError, SyntaxError, AttributeError, ValueError, IndexError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read the formula {text!r}: {cause} Put a name with spaces in `backticks`."
        ) from None
    if not right:
        raise InputError(f"The formula {text!r} has no terms. Use y ~ 1 for an intercept alone.")
    for name, node in right.items():
        if not isinstance(node, ast.Constant) and not columns_of(node):
            raise InputError(f"{name} reads no column. Rename any that has a Python name.")
    for name in reserved:
        raise InputError(f"{name} has its own meaning in this formula. Rename that column.")
    return parsed


def _outcome_parts(outcome: ast.expr) -> list[ast.expr]:
    if function_name(outcome) != "cbind":
        return [outcome]
    parts = [p.value if isinstance(p, ast.keyword) else p for p in expressions.operands(outcome)]
    if len(parts) != 2 or not all(map(columns_of, parts)):
        raise InputError("cbind() takes two columns of counts: the events, then the non-events.")
    return parts


def _outside_brackets(text: str) -> str:
    """The formula with each bracketed part reduced to a dash, and each quoted name to a word."""
    text, removed = QUOTED.sub("name", text), 1
    while removed:
        text, removed = re.subn(r"\([^()]*\)|\{[^{}]*\}", "-", text)
    return text


def _refuse_r_syntax(text: str) -> None:
    if "|" in _outside_brackets(text) or re.search(r"\(\s*1\s*\|", text):
        raise InputError("Add a random intercept as + (1 | site), or with groups= (or --group).")
    if power := re.search(r"(\w+)\s*(?:\*\*|\^)\s*(\d)", _outside_brackets(text)):
        raise InputError(f"In a formula, a power needs I(): write I({power[1]}**{power[2]}).")
    if re.search(r"\boffset\(", text):
        raise InputError("Give the offset's column with offset= (or --offset), not in the formula.")
