"""Money moves between tables while the agent and both servers are killed."""

import signal

from lab.bank import survive


def test_transfers_survive_kills_and_crashes(source, postgres, agent):
    outages = {
        6: postgres.crash,
        14: source.restart,
        21: postgres.crash,
        27: lambda: source.restart(signal.SIGKILL),
        35: postgres.crash,
    }
    survive(source, agent, 40, outages)
