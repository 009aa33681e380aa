"""Linear hypotheses about the fixed effects, with results in statsmodels' form."""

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
    contrasts, values = _stated(_whole_term(hypothesis, data), data.terms)
    size = len(contrasts)
    if np.linalg.matrix_rank(contrasts) < size:
        raise InputError(f"Part of the hypothesis {hypothesis!r} follows from the rest. Drop it.")
    f, df = joint_test(errors, contrasts, values)
    if not df:
        raise _too_few(hypothesis)
    if errors.adjusted:
        return ContrastResults(F=f, df_num=size, df_denom=df)
    return ContrastResults(
        statistic=f * size, df_denom=size, distribution="chi2", dist_args=(size,)
    )


def _whole_term(hypothesis: Any, data: Dataset) -> Any:
    """The contrasts for every coefficient of a term that is named; any other hypothesis as it is.

    site names C(site) too, and site:x names x:C(site).
    """
    if not isinstance(hypothesis, str) or hypothesis in data.terms:
        return hypothesis
    names = {name.strip(" `") for name in hypothesis.split(":")}
    reads = data.parsed.reads
    terms = [term for term in reads if {factor.expr for factor in term.factors} == names]
    terms = terms or [term for term in reads if set(reads[term]) == names]
    if not terms:
        return hypothesis
    columns = {data.matrix.terms[i] for term in terms for i in data.spec.term_indices[term]}
    if not columns.intersection(data.terms):
        raise InputError(f"No coefficient of {hypothesis} is estimable.")
    return np.eye(len(data.terms))[[term in columns for term in data.terms]]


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
