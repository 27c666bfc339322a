"""One fault after another, each followed by an audit."""

import random
import time
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack

from lab import Failure

from .faults import KINDS
from .rig import Rig

COMPARE_EVERY = 25  # faults
IN_COPY_SHARE, PREPARED_SHARE, ALTER_SHARE = 0.15, 0.15, 0.05
MOST_MISSES = 5  # in a row, of one kind


class Storm:
    """A seed fixes the order of the faults, but not what the agent is doing when each comes."""

    def __init__(self, rig: Rig, seed: int, kinds: Collection[str]) -> None:
        self.rig, self.kinds = rig, list(kinds)
        self.fired: Counter[str] = Counter()
        self.seconds: Counter[str] = Counter()  # from each kind's injection to the recovery
        self.history: list[str] = []
        self._seed, self._order = seed, random.Random(f"faults {seed}")
        self._misses: Counter[str] = Counter()

    def step(self) -> None:
        self.inject(self._order.choices(self.kinds, [KINDS[k].weight for k in self.kinds])[0])
        if len(self.history) % COMPARE_EVERY == 0:
            self.rig.compare()

    def inject(self, name: str) -> None:
        kind, rig, began = KINDS[name], self.rig, time.monotonic()
        dice = random.Random(f"fault {self._seed} {len(self.history)}")
        self.history.append(f"{time.strftime('%T', time.gmtime())} {name}")
        with ExitStack() as beside:
            if kind.mixes and dice.random() < PREPARED_SHARE:
                beside.enter_context(rig.prepared())
            if kind.mixes and dice.random() < IN_COPY_SHARE:
                rig.shake()
                time.sleep(dice.uniform(0, 0.5))  # to some instant of the copy
            if kind.mixes and dice.random() < ALTER_SHARE:
                rig.steady.alter()
            fired = kind.inject(rig, dice)
            rig.recover()
        self.fired[name] += fired
        self.seconds[name] += time.monotonic() - began
        self._misses[name] = 0 if fired else self._misses[name] + 1
        if self._misses[name] == MOST_MISSES:
            raise Failure(f'"{name}" never fires. Was the build given --enable-fault-points?')

    def summary(self) -> str:
        tried = [name for name in self.kinds if name in self.fired]
        lines = [f"{'fault':28} fired  seconds"]
        lines += [f"{k:28} {self.fired[k]:5} {self.seconds[k]:8.0f}" for k in tried]
        lines += [
            f"{self.fired.total()} faults fired and {len(self.history) - self.fired.total()} did "
            f"not; {self.rig.auditor.audits} audits and {self.rig.comparisons} full comparisons"
        ]
        return "\n".join(lines)
