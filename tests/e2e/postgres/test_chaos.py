"""Short runs of `./dev chaos --source-postgres`."""

import re

import pytest

from chaos import POSTGRES_KINDS, Rig, Storm

pytestmark = pytest.mark.fault_points


def test_a_seed(lab, source):
    quick = [name for name in POSTGRES_KINDS if not re.search("silent|restart|purged", name)]
    with Rig(lab, source, seed=1) as rig:
        storm = Storm(rig, 1, quick)
        while storm.fired.total() < 8:
            storm.step()
        rig.finish()


@pytest.mark.long
def test_every_kind_of_fault(lab, source):
    with Rig(lab, source, seed=2) as rig:
        storm = Storm(rig, 2, POSTGRES_KINDS)
        for name in POSTGRES_KINDS:
            while not storm.fired[name]:
                storm.inject(name)
        rig.finish()
