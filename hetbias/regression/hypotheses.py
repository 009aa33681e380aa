"""Linear hypotheses about the fixed effects, with results in statsmodels' form."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from patsy import DesignInfo, PatsyError
from statsmodels.stats.contrast import ContrastResults

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.estimation.hypotheses import combinations, joint_test
from hetbias.estimation.inference import Inference
from hetbias.inputs.dataset import Dataset


def t_test(hypothesis: Any, terms: list[str], errors: Inference) -> ContrastResults:
    contrasts, values = _stated(hypothesis, terms)
    effect, sd, df = combinations(errors, contrasts)
    if not df.all():
        raise _too_few(hypothesis)
    sd = sd[None] if len(sd) == 1 else sd  # the shapes that statsmodels gives
    t = (effect - values) / sd
    if errors.adjusted:
        return ContrastResults(effect=effect, t=t, sd=sd, df_denom=df.squeeze()[()])
    return ContrastResults(effect=effect, statistic=t, sd=sd, distribution="norm")


def wald_test(hypothesis: Any, data: Dataset, errors: Inference) -> ContrastResults:
    contrasts, values = _stated(_whole_terms(hypothesis, data), data.terms)
    size = len(contrasts)
    if np.linalg.matrix_rank(contrasts) < size:
        raise InputError(f"Part of the hypothesis {hypothesis!r} follows from the rest. Drop it.")
    f, df = joint_test(errors, contrasts, values)
    if not df:
        raise _too_few(hypothesis)
    if errors.adjusted:
        return ContrastResults(F=float(f), df_num=size, df_denom=float(df))
    return ContrastResults(
        statistic=f * size, df_denom=size, distribution="chi2", dist_args=(size,)
    )


def _whole_terms(hypothesis: Any, data: Dataset) -> Any:
    """A contrast for each coefficient of some named terms; any other hypothesis as it is."""
    names = hypothesis if isinstance(hypothesis, list) else [hypothesis]
    if isinstance(hypothesis, str) and not _columns_of(hypothesis, data):
        names = hypothesis.split(",")
    found = [_columns_of(name, data) if isinstance(name, str) else set() for name in names]
    if not found or not all(found):
        return hypothesis
    chosen = [any(term in columns for columns in found) for term in data.terms]
    if not any(chosen):
        raise InputError(f"No coefficient of {hypothesis} is estimable.")
    return np.eye(len(data.terms))[chosen]


def _columns_of(name: str, data: Dataset) -> set[str]:
    """site names C(site) too, and site:x names x:C(site)."""

    def parts(texts: Iterable[str]) -> set[str]:
        return {"".join(text.split()).strip("`") for text in texts}

    if name.strip() in data.terms:
        return {name.strip()}
    wanted, reads = parts(name.split(":")), data.parsed.reads
    terms = [term for term in reads if parts(factor.expr for factor in term.factors) == wanted]
    terms = terms or [term for term in reads if parts(reads[term]) == wanted]
    return {data.matrix.terms[i] for term in terms for i in data.spec.term_indices[term]}


def _stated(hypothesis: Any, terms: list[str]) -> tuple[FloatArray, FloatArray]:
    try:
        stated = DesignInfo(terms).linear_constraint(hypothesis)
    except (PatsyError, ValueError) as error:
        raise InputError(
            f"Cannot read the hypothesis {hypothesis!r}: {str(error).splitlines()[0]}. "
            f"The terms are: {', '.join(terms)}."
        ) from None
    return stated.coefs, stated.constants[:, 0]


def _too_few(hypothesis: Any) -> InputError:
    return InputError(f"Too few groups inform the hypothesis {hypothesis!r} to test it.")
