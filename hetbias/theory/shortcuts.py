"""Rules of thumb for the marginal log odds ratio, to set beside the exact value."""

import numpy as np
from numpy.typing import ArrayLike

from hetbias.arrays import FloatArray, logit
from hetbias.theory.marginal import marginal_slope
from hetbias.theory.scales import intraclass_correlation
from hetbias.theory.shrinkage import Bias

PROBIT_CONSTANT = 16 * np.sqrt(3) / (15 * np.pi)
"""expit(t) is close to Φ(ct) for this c, and a normal curve can be averaged in closed form."""


def constant_factor(variance: ArrayLike) -> FloatArray:
    """The factor by which any coefficient is said to shrink (Zeger, Liang and Albert, 1988)."""
    return (1 + PROBIT_CONSTANT**2 * np.asarray(variance)) ** -0.5


def shortcuts(b: Bias) -> dict[str, FloatArray]:
    """What each of three rules of thumb gives for the bias `b`, by the rule's name."""
    factors = {
        "constant factor": constant_factor(b.variance),
        "latent variance": np.sqrt(1 - intraclass_correlation(b.variance)),
        "one minus correlation": marginal_slope(logit(b.p0), b.variance),
    }
    return {name: b.beta * (factor - 1) for name, factor in factors.items()}
