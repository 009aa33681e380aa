import numpy as np
import pytest
from click.testing import CliRunner

from hetbias.cli import main


@pytest.fixture
def rng():
    return np.random.default_rng(2009)


@pytest.fixture
def hetbias():
    """Run the command. Anything that would reach the user as a traceback fails the test."""

    def run(*arguments):
        return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)

    return run
