"""Each kind of fault: a function that injects one, undoes it, and says whether it fired."""

import random
import signal
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from lab.proxy import Fault, Proxy

from . import points
from .rig import Rig

STRIKE_SECONDS = 3  # how long a fault that needs traffic is given to fire
BACKENDS = "FROM pg_stat_activity WHERE usename = 'loader' AND datname = current_database()"


def kill(rig: Rig, _: random.Random) -> bool:
    rig.agent.require_alive()
    rig.agent.kill()
    rig.start()
    return True


def terminate(rig: Rig, _: random.Random) -> bool:
    rig.agent.stop()
    rig.start()
    return True


def hang_up(rig: Rig, _: random.Random) -> bool:
    logged = rig.watch_log()
    rig.reconfigure()
    rig.agent.require_alive().send_signal(signal.SIGHUP)
    rig.require("an answer to SIGHUP", lambda: logged("settings (are )?in force"))
    return logged("the new settings are in force")


def freeze(rig: Rig, _: random.Random) -> bool:
    frozen, logged = rig.agent, rig.watch_log()
    frozen.require_alive().send_signal(signal.SIGSTOP)
    rig.agent, rig.standby = rig.standby, frozen
    rig.start()
    rig.recover()
    frozen.require_alive().send_signal(signal.SIGCONT)
    rig.require("the woken agent to stand by", lambda: logged("standing by"))
    frozen.stop()
    return True


def await_strike(rig: Rig, proxy: Proxy, fault: Fault) -> bool:
    rig.within(STRIKE_SECONDS, lambda: fault.fired)
    proxy.disarm()
    return fault.fired


def break_link(side: str, silent: bool, rig: Rig, dice: random.Random) -> bool:
    proxy = rig.to_source if side == "source" else rig.to_warehouse
    bulk, other = ("to_client", "to_server") if side == "source" else ("to_server", "to_client")
    arm = proxy.silence_after if silent else proxy.cut_after
    roll = dice.random()
    if roll < 0.1:
        fault = arm(dice.randrange(2_000_000), bulk)
        rig.steady.transfer(large=True)
    elif roll < 0.3:
        rig.shake()
        fault = arm(dice.randrange(8000), other)
    else:
        fault = arm(dice.randrange(20_000), bulk)
    return await_strike(rig, proxy, fault)


def lose_commit_reply(rig: Rig, _: random.Random) -> bool:
    return await_strike(rig, rig.to_warehouse, rig.to_warehouse.lose_commit_reply())


def restart_source(crash: bool, rig: Rig, _: random.Random) -> bool:
    rig.source.restart(crash)
    return True


def restart_warehouse(crash: bool, rig: Rig, _: random.Random) -> bool:
    (rig.lab.postgres.crash if crash else rig.lab.postgres.restart)()
    return True


def end_source_session(rig: Rig, dice: random.Random) -> bool:
    sessions = rig.source.sessions()
    return bool(sessions) and rig.source.end_session(dice.choice(sessions))


def end_warehouse_session(rig: Rig, dice: random.Random) -> bool:
    backends = rig.control.sql(f"SELECT pid {BACKENDS}")
    return bool(backends) and rig.control.value(
        f"SELECT pg_terminate_backend({dice.choice(backends)[0]})"
    )


def lock_table(rig: Rig, dice: random.Random) -> bool:
    table = dice.choice([*rig.steady.tables, "_tailrace.streams"])
    waiters = f"SELECT 1 FROM pg_locks WHERE NOT granted AND relation = '{table}'::regclass"
    with closing(rig.control.connect()) as session:
        session.cursor().execute(f"BEGIN; LOCK {table} IN SHARE MODE")
        fired = rig.within(STRIKE_SECONDS, lambda: rig.control.sql(waiters))
        if dice.random() < 0.25:  # A backlog gathers, of more than the agent's feed holds.
            rig.steady.transfer(large=True)
    return fired


def change_password(rig: Rig, dice: random.Random) -> bool:
    logged, password = rig.watch_log(), f"pw-{dice.getrandbits(64):x}"
    rig.source.set_password(password)
    rig.source.end_sessions()
    rig.require("a refused login", lambda: logged(rig.source.bad_password))
    rig.password_file.write_text(password)
    return True


def revoke_grant(rig: Rig, dice: random.Random) -> bool:
    rig.await_copies()
    logged, table = rig.watch_log(), dice.choice(rig.shaken.tables)
    with rig.source.unreadable(rig.shaken.name):
        rig.source.end_sessions()
        rig.resnapshot([table])
        rig.require(f"{table} to fail", lambda: logged(f"{table} has failed.*GRANT"))
        rig.recover()
    rig.resnapshot([table])
    return True


def reject_rows(rig: Rig, dice: random.Random) -> bool:
    rig.await_copies()
    logged, table = rig.watch_log(), dice.choice(rig.shaken.tables)
    rig.alter_warehouse(f"ALTER TABLE {table} ADD CONSTRAINT never CHECK (false) NOT VALID")
    rig.require(f"{table} to fail", lambda: logged(f"{table} has failed"))
    rig.recover()
    rig.alter_warehouse(f"ALTER TABLE {table} DROP CONSTRAINT never")
    rig.resnapshot([table])
    return True


def remove_spill_dir(rig: Rig, _: random.Random) -> bool:
    logged, away = rig.watch_log(), rig.spill_dir.with_suffix(".away")
    rig.spill_dir.rename(away)
    rig.steady.transfer(large=True)
    rig.require("a failure to spill", lambda: logged("spill file"))
    away.rename(rig.spill_dir)
    return True


def resnapshot(rig: Rig, _: random.Random) -> bool:
    rig.shake()
    return True


def purge(rig: Rig, _: random.Random) -> bool:
    rig.settle()
    process, before = rig.agent.require_alive(), rig.copies["steady.journal"]
    with rig.source.nothing_prepared():
        process.send_signal(signal.SIGSTOP)
        rig.source.end_sessions()
        rig.to_source.cut()
        rig.steady.transfer()
        rig.source.purge()
        process.send_signal(signal.SIGCONT)
        rig.recover()
    rig.excuse([*rig.steady.tables, *rig.shaken.tables, "steady.prepared"])
    rig.compare()
    return rig.copies["steady.journal"] > before


class Kind(NamedTuple):
    weight: float
    inject: Callable[[Rig, random.Random], bool]
    ends_process: bool = False
    mixes: bool = True  # It may come during a copy, or while a transaction is prepared.


KINDS = {
    "kill -9": Kind(10, kill, ends_process=True),
    "SIGTERM": Kind(4, terminate, ends_process=True),
    "SIGHUP": Kind(4, hang_up),
    "SIGSTOP and takeover": Kind(1.5, freeze, ends_process=True),
    "source link cut": Kind(10, partial(break_link, "source", False)),
    "source link silent": Kind(1.5, partial(break_link, "source", True)),
    "warehouse link cut": Kind(10, partial(break_link, "warehouse", False)),
    "warehouse link silent": Kind(1.5, partial(break_link, "warehouse", True)),
    "COMMIT reply lost": Kind(8, lose_commit_reply),
    "source restart": Kind(0.4, partial(restart_source, False)),
    "source crash": Kind(0.5, partial(restart_source, True)),
    "warehouse restart": Kind(0.8, partial(restart_warehouse, False)),
    "warehouse crash": Kind(0.8, partial(restart_warehouse, True)),
    "source session ended": Kind(7, end_source_session),
    "warehouse session ended": Kind(7, end_warehouse_session),
    "warehouse table locked": Kind(3, lock_table),
    "password changed": Kind(1.5, change_password),
    "grant revoked": Kind(1, revoke_grant, mixes=False),
    "rows rejected": Kind(1.5, reject_rows, mixes=False),
    "spill directory gone": Kind(1, remove_spill_dir),
    "resnapshot": Kind(2, resnapshot, mixes=False),
    "log purged": Kind(0.5, purge, mixes=False),
    **{
        f"{action} at {name}": Kind(
            0.7, partial(points.strike, name, action), ends_process=True, mixes=False
        )
        for name in points.POINTS
        for action in ("kill", "fail")
    },
}
# PostgreSQL logs a prepared transaction only at its commit, as it does any other.
POSTGRES_KINDS = [name for name in KINDS if " at xa-" not in name]
