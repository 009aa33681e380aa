"""Each tool, as people usually call it and at its fastest settings.

A tool takes a case, and returns the call to time. That call returns coefficients, then σs. What
comes before it, such as aggregating rows, is free.
"""

from collections.abc import Callable

import numpy as np
from jobs import Case

Call = Callable[[], np.ndarray]


def hetbias(case: Case) -> Call:
    import hetbias as hb

    def call() -> np.ndarray:
        fit = hb.fit(case.formula, case.rows, case.groups)
        return np.concatenate([fit.params.to_numpy(), fit.sigma.to_numpy()])

    return call


def statsmodels(case: Case) -> Call:
    from statsmodels.discrete.discrete_model import Logit

    x, y = case.x, case.rows.y.to_numpy()
    return lambda: Logit(y, x).fit(disp=False).params


def glmm(case: Case) -> Call:
    """15 nodes with one level; it has only Laplace for two. Logit for none."""
    return _glmm(case, case.rows, case.formula) if case.groups else statsmodels(case)


def glmm_tuned(case: Case) -> Call:
    """Aggregated rows in plain arrays, and standard errors that take σ as known."""
    rows, formula = case.aggregated(), case.formula.replace("y", "cbind(events, others)", 1)
    if len(rows) == len(case.rows):
        rows, formula = case.rows, case.formula
    return _glmm(case, {name: rows[name].to_numpy() for name in rows}, formula, wald_se="rx")


def _glmm(case: Case, rows: object, formula: str, **options: str) -> Call:
    import glmm

    formula += "".join(f" + (1 | {group})" for group in case.groups)
    nodes = 15 if len(case.groups) == 1 else 1

    def call() -> np.ndarray:
        fit = glmm.fit(rows, formula, "binomial", nagq=nodes, **options)
        variance = {name: tau2 for (name, _), tau2 in zip(fit.re_groups, fit.tau2, strict=True)}
        return np.concatenate([fit.beta, np.sqrt([variance[group] for group in case.groups])])

    return call


def gpboost(case: Case) -> Call:
    """Laplace. Logit for no groups."""
    return _gpboost(case, "default", {}, errors=True)


def gpboost_tuned(case: Case) -> Call:
    """Cholesky for its iterative solver, no first fit for a start, and no standard errors."""
    return _gpboost(case, "cholesky", {"init_coef_aux_pars_from_iid_model": False}, errors=False)


def _gpboost(case: Case, solver: str, settings: dict[str, bool], errors: bool) -> Call:
    if not case.groups:
        return statsmodels(case)
    from gpboost import GPModel

    groups, x, y = case.rows[case.groups].to_numpy(), case.x, case.rows.y.to_numpy()

    def call() -> np.ndarray:
        model = GPModel("bernoulli_logit", groups, matrix_inversion_method=solver)
        model.fit(y, x, params=dict(settings))
        beta = np.atleast_2d(model.get_coef(std_err=errors, format_pandas=False))[0]
        return np.concatenate([beta, np.sqrt(model.get_cov_pars(format_pandas=False))])

    return call
