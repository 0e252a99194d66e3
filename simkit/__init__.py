"""Compare tabletop RPG rules by simulation and exact odds."""

from simkit.api import odds, run
from simkit.errors import SimkitError
from simkit.study.explain import FaultError
