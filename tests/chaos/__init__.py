"""Faults at random, under a workload whose every change is accounted for."""

from .faults import KINDS, POSTGRES_KINDS
from .rig import Rig
from .storm import Storm

__all__ = ["KINDS", "POSTGRES_KINDS", "Rig", "Storm"]
