"""Compute both sides of an information-theoretic generalization bound, and get a verdict."""

import importlib
from typing import TYPE_CHECKING

from bayesmeta.checking.conclusions import Verification
from bayesmeta.checking.constants import sharpest
from bayesmeta.checking.evaluation import quantities
from bayesmeta.checking.generation import problems
from bayesmeta.checking.proof import Proof
from bayesmeta.checking.proving import prove
from bayesmeta.checking.verdicts import Check, check
from bayesmeta.checking.verification import assert_claim, verify
from bayesmeta.core.errors import InputError
from bayesmeta.core.figure import Figure
from bayesmeta.core.problem import Problem
from bayesmeta.core.version import VERSION as __version__  # noqa: F401
from bayesmeta.kinds import load
from bayesmeta.report import display as _display  # noqa: F401  (it registers how results are shown)
from bayesmeta.theory.catalogue import claims
from bayesmeta.theory.claim import Claim, claim

if TYPE_CHECKING:
    from bayesmeta.checking.sweeps.running import sweep
    from bayesmeta.models import kl_divergence, mutual_information, prepare
    from bayesmeta.samplers.chain import sample
    from bayesmeta.samplers.langevin import sgld
    from bayesmeta.samplers.metropolis import gibbs

__all__ = [
    "Check",
    "Claim",
    "Figure",
    "InputError",
    "Problem",
    "Proof",
    "Verification",
    "assert_claim",
    "check",
    "claim",
    "claims",
    "gibbs",
    "kl_divergence",
    "load",
    "mutual_information",
    "prepare",
    "problems",
    "prove",
    "quantities",
    "sample",
    "sgld",
    "sharpest",
    "sweep",
    "verify",
]

# These need JAX or xarray, which take longer to import than a small problem takes to solve.
_ON_FIRST_USE = {
    "gibbs": "samplers.metropolis",
    "kl_divergence": "models",
    "mutual_information": "models",
    "prepare": "models",
    "sample": "samplers.chain",
    "sgld": "samplers.langevin",
    "sweep": "checking.sweeps.running",
}


def __getattr__(name: str) -> object:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'bayesmeta' has no attribute '{name}'")
    return getattr(importlib.import_module(f"bayesmeta.{_ON_FIRST_USE[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
