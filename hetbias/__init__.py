"""What unobserved heterogeneity does to a logistic regression.

Names load on first use, so that the NumPy core starts quickly and runs where pandas cannot.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

_HOMES = {
    "Bias": "theory.shrinkage",
    "Design": "simulation.design",
    "FiniteSample": "theory.enumeration",
    "FitResult": "regression.result",
    "InputError": "checks",
    "ModelComparison": "regression.comparison",
    "RunError": "checks",
    "StrataComparison": "regression.strata",
    "Study": "simulation.study",
    "bias": "theory.shrinkage",
    "clusters_needed": "simulation.power",
    "compare_models": "regression.comparison",
    "compare_strata": "regression.strata",
    "conditional": "theory.shrinkage",
    "expit": "arrays",
    "finite_sample": "theory.enumeration",
    "fit": "regression.fitting",
    "load": "simulation.store",
    "logit": "arrays",
    "marginal_risk": "theory.marginal",
    "plot_decomposition": "display.plots",
    "plot_lollipop": "display.plots",
    "plot_power": "display.plots",
    "plot_sensitivity": "display.plots",
    "plot_zip": "display.plots",
    "power": "simulation.power",
    "sensitivity": "theory.sensitivity",
    "simulate": "simulation.runner",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from hetbias.arrays import expit as expit
    from hetbias.arrays import logit as logit
    from hetbias.checks import InputError as InputError
    from hetbias.checks import RunError as RunError
    from hetbias.display.plots import plot_decomposition as plot_decomposition
    from hetbias.display.plots import plot_lollipop as plot_lollipop
    from hetbias.display.plots import plot_power as plot_power
    from hetbias.display.plots import plot_sensitivity as plot_sensitivity
    from hetbias.display.plots import plot_zip as plot_zip
    from hetbias.regression.comparison import ModelComparison as ModelComparison
    from hetbias.regression.comparison import compare_models as compare_models
    from hetbias.regression.fitting import fit as fit
    from hetbias.regression.result import FitResult as FitResult
    from hetbias.regression.strata import StrataComparison as StrataComparison
    from hetbias.regression.strata import compare_strata as compare_strata
    from hetbias.simulation.design import Design as Design
    from hetbias.simulation.power import clusters_needed as clusters_needed
    from hetbias.simulation.power import power as power
    from hetbias.simulation.runner import simulate as simulate
    from hetbias.simulation.store import load as load
    from hetbias.simulation.study import Study as Study
    from hetbias.theory.enumeration import FiniteSample as FiniteSample
    from hetbias.theory.enumeration import finite_sample as finite_sample
    from hetbias.theory.marginal import marginal_risk as marginal_risk
    from hetbias.theory.sensitivity import sensitivity as sensitivity
    from hetbias.theory.shrinkage import Bias as Bias
    from hetbias.theory.shrinkage import bias as bias
    from hetbias.theory.shrinkage import conditional as conditional


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hetbias' has no attribute {name!r}")
    return getattr(import_module(f"hetbias.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
