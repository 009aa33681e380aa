"""Which groups get random intercepts: from groups=, or from lme4's (1 | site/patient)."""

import re
from dataclasses import dataclass
from typing import Literal

from hetbias.checks import InputError
from hetbias.inputs.expressions import QUOTED

OTHER_TOOLS = "glmer in R's lme4, or melogit in Stata"

_SIDE = r"((?:[^()|]|\([^()]*\))*)"
_RANDOM_TERM = re.compile(rf"([~+])\s*\({_SIDE}\|\|?{_SIDE}\)(?=\s*(?:[+-]|$))")

Nesting = Literal["stated", "assumed", "unknown"]


@dataclass(frozen=True)
class Intercepts:
    names: list[str]
    case_matters: set[str]
    """Those written as C(name), to keep ids that differ in case apart."""
    nesting: Nesting
    """(1 | a/b) states it. groups=[a, b] assumes it. (1 | a) + (1 | b) leaves it to the data."""


def from_argument(groups: object) -> Intercepts:
    given = [] if groups is None else list(groups) if isinstance(groups, list | tuple) else [groups]
    if not all(isinstance(name, str) for name in given):
        raise InputError("groups must be the name of a column, or a list of two names.")
    return _intercepts(list(map(str, given)), "assumed")


def from_formula(text: str) -> tuple[str, Intercepts]:
    """The formula without its random terms, and what they ask for."""
    # Names are masked letter for letter, so that a position means the same in the formula.
    masked = QUOTED.sub(lambda name: "_" * len(name[0]), text)
    combinations: list[list[str]] = []
    fixed = text
    for term in reversed(list(_RANDOM_TERM.finditer(masked))):
        before = masked[: term.start()]
        if before.count("(") + before.count("{") > before.count(")") + before.count("}"):
            continue  # Python's own |, inside a call
        if term[2].strip() != "1":
            raise InputError(
                "Random slopes are not supported: hetbias fits random intercepts only. Use "
                f"{OTHER_TOOLS}."
            )
        combinations = _combinations(text[term.start(3) : term.end(3)]) + combinations
        fixed = fixed[: term.start()] + ("~ 1" if term[1] == "~" else "") + fixed[term.end() :]
    combinations.sort(key=len)
    names = list(dict.fromkeys(name for combination in combinations for name in combination))
    sizes = list(map(len, combinations))
    if len(names) > 2 or sizes == [1] * len(names):
        return fixed, _intercepts(names, "unknown")
    if sizes != [1, 2] or len(names) < 2:
        raise InputError(
            "Random terms must be (1 | a), (1 | a/b), (1 | a) + (1 | a:b) or (1 | a) + (1 | b). "
            "To group by a combination alone, make it a column."
        )
    return fixed, _intercepts(names, "stated")


def _combinations(grouping: str) -> list[list[str]]:
    """a/b is a, then a:b."""
    found: list[list[str]] = [[]]
    for name, operator in re.findall(r"((?:`[^`]*`|[^/:])+)([/:]|$)", grouping):
        found[-1].append(name.strip().replace("`", ""))
        if operator == "/":
            found.append(found[-1].copy())
    return found


def _intercepts(given: list[str], nesting: Nesting) -> Intercepts:
    names = [re.sub(r"^C\((.*)\)$", r"\1", name) for name in given]
    if len(names) > 2:
        raise InputError(
            f"At most two levels of groups can be fitted, not {len(names)}: {names}. For more, "
            f"use {OTHER_TOOLS}."
        )
    if len(set(names)) < len(names):
        raise InputError(f"{names[0]} is given twice in groups.")
    return Intercepts(names, set(names) - set(given), nesting)
