"""Money moves between tables while the agent and both servers are killed."""

import pytest

from lab.bank import survive


def test_transfers_survive_a_few_kills(source, postgres, agent):
    survive(source, agent, 6, {2: source.crash, 5: postgres.crash})


@pytest.mark.long
def test_transfers_survive_kills_and_crashes(source, postgres, agent):
    outages = {6: postgres.crash, 14: source.restart, 21: postgres.crash, 27: source.crash}
    survive(source, agent, 40, outages)
