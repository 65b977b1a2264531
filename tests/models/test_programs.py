"""How the JAX programs are compiled."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from posterisk.models import programs
from posterisk.models.registry import MODELS
from tests.models.followed import followed
from tests.models.mixed_cohort import learn, mixed


class Lowered(Exception):
    """Carries a program's text out of a fit, before anything is compiled."""


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("name", ["bayes", "dropout", "variational"])
def test_every_matrix_product_is_in_full_precision(name, timed, monkeypatch):
    def lower(program, *arguments, **named):
        raise Lowered(program.jitted.lower(*arguments, **named).as_text())

    monkeypatch.setattr(programs.Program, "__call__", lower)
    monkeypatch.setattr(programs.Program, "compiled", lambda self, _, *given: lower(self, *given))
    with pytest.raises(Lowered) as lowered:
        learn(MODELS[name].estimator(), followed(100)[0] if timed else mixed(100))
    products = re.findall(r"stablehlo\.dot_general.*", str(lowered.value))
    assert len(products) > 5
    assert all("precision = [HIGHEST, HIGHEST]" in product for product in products)
    assert jax.config.jax_default_matmul_precision is None


def test_a_compiler_option_that_xla_has_dropped_costs_no_other(monkeypatch):
    monkeypatch.setattr(programs, "_OLDER_EMITTERS", {"xla_cpu_no_such_option": True})
    monkeypatch.setattr(programs, "_compiler_options", programs._compiler_options.__wrapped__)
    others = programs._LESS_OPTIMISED | programs._IN_ONE_PART
    assert programs._compiler_options() == others | programs._REORDERED_SUMS

    # The sampler starts from a density of minus infinity, and rejects a step that gives NaN.
    tests = programs.program()(lambda x: (jnp.isneginf(x), jnp.fmin(x / x, 30), x / x < 30))
    infinite, capped, small = tests(np.array([-np.inf, 0, 3], np.float32))
    assert infinite.tolist() == [True, False, False]
    assert capped.tolist() == [30, 30, 1]
    assert small.tolist() == [False, False, True]
