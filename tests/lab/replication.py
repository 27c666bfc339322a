"""A MySQL primary and its replica, by GTID, and what an operator does to them."""

import signal

from .mysql import MySQL
from .support import Failure


def _word(server: MySQL) -> str:
    return "SLAVE" if server.version < (8, 0, 23) else "REPLICA"


def point(replica: MySQL, primary: MySQL) -> None:
    """Name the primary, without starting to replicate."""
    change, source = (
        ("MASTER", "MASTER") if _word(replica) == "SLAVE" else ("REPLICATION SOURCE", "SOURCE")
    )
    replica.sql(
        f"CHANGE {change} TO {source}_HOST = '127.0.0.1', {source}_PORT = {primary.port}, "
        f"{source}_USER = 'root', {source}_AUTO_POSITION = 1"
    )


def follow(replica: MySQL, primary: MySQL) -> None:
    """Replicate, and return once the replica has caught up."""
    executed = primary.value("SELECT @@global.gtid_executed")
    wait = f"SELECT WAIT_FOR_EXECUTED_GTID_SET('{executed}', 60)"
    if replica.sql(f"START {_word(replica)}", wait) != ((0,),):
        raise Failure("the replica does not catch up")


def detach(replica: MySQL) -> None:
    replica.sql(f"STOP {_word(replica)}")


def level(replica: MySQL, primary: MySQL) -> None:
    """Let the replica catch up, and stop it there."""
    follow(replica, primary)
    detach(replica)


def reset_pair(primary: MySQL, replica: MySQL) -> None:
    """Two writable servers with an empty `app`, level with each other."""
    for server in (primary, replica):
        if not server.running:
            server.start()
        server.process.send_signal(signal.SIGCONT)
    for server in (primary, replica):
        detach(server)
        server.sql(f"RESET {_word(server)} ALL")
    for server in (primary, replica):
        server.reset()
    replica.sql("DROP DATABASE app")
    replica.reset_binlog()
    point(replica, primary)
    level(replica, primary)


def url_of(*servers: MySQL) -> str:
    return ",".join([servers[0].url, *(f"127.0.0.1:{server.port}" for server in servers[1:])])
