"""What a formula asks for, and the R habits that mean something else here."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS

from hetbias.checks import InputError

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


def uses_every_column(text: str) -> bool:
    return bool(_REST.search(_QUOTED.sub("name", text)))


def parse(text: str, rest: Iterable[str] = ()) -> Parsed:
    """`rest` is the columns that a lone dot stands for."""
    if not isinstance(text, str) or _QUOTED.sub("", text).count("~") != 1:
        raise InputError(f'The formula must look like "y ~ x + age", not {text!r}.')
    _refuse_r_syntax(text)
    context = {"__formulaic_variables_available__": list(rest)}
    try:
        formula = Formula.from_spec(text, context=context)
        outcome = [factor for term in formula.lhs for factor in term.factors]
        factors = [factor for term in formula.rhs for factor in term.factors]
        if len(outcome) != 1:
            raise InputError(f"The formula {text!r} needs one outcome to the left of the ~.")
        covariates = list(dict.fromkeys(name for f in factors for name in columns_of(f)))
        outcome_columns = columns_of(outcome[0])
    except (FormulaicError, SyntaxError, AttributeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read the formula {text!r}: {cause} Put a name with spaces in `backticks`."
        ) from None
    if not factors:
        raise InputError(f"The formula {text!r} has no terms. Use y ~ 1 for an intercept alone.")
    wrapped = (re.match(r"C\(\s*(?:Q\(['\"])?`?([^`,()'\"]+)", factor.expr) for factor in factors)
    categorical = {match[1].strip() for match in wrapped if match}
    return Parsed(outcome[0], formula.rhs, outcome_columns, covariates, categorical)


def columns_of(factor: Any) -> list[str]:
    """The columns that a factor reads. formulaic's own list misses those inside poly() or bs()."""
    if factor.eval_method.value != "python":
        return [factor.expr] if factor.eval_method.value == "lookup" else []
    tree = ast.parse(_QUOTED.sub(lambda name: f"Q({name[1]!r})", factor.expr))
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    names = [ast.literal_eval(call.args[0]) for call in calls if ast.unparse(call.func) == "Q"]
    functions = [call.func for call in calls]
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node not in functions and node.id not in TRANSFORMS:
            names.append(node.id)
    return names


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
    if "cbind(" in text:
        raise InputError('Write "events ~ x" and give the totals with trials= (or --trials).')
    if re.search(r"\boffset\(", text):
        raise InputError("Give the offset's column with offset= (or --offset), not in the formula.")
