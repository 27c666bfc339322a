"""Faults at random, under a workload whose every change is accounted for."""

from .faults import KINDS
from .rig import Rig
from .storm import Storm

__all__ = ["KINDS", "Rig", "Storm"]
