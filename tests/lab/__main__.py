"""Prints where a program or library is, after fetching it if need be. `./dev` uses this."""

import argparse
import sys

from . import installs

SERVERS = {"mysqld": installs.mysqld, "postgres": installs.postgres_bin}
FINDERS = {"libmysqlclient": installs.client, "moto": installs.moto_python}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m lab", description=__doc__)
    parser.add_argument("what", choices=[*SERVERS, *FINDERS])
    parser.add_argument("version", nargs="?", help="a server's")
    given = parser.parse_args()
    what = given.what
    try:
        print(SERVERS[what](given.version) if what in SERVERS else FINDERS[what]())
    except installs.Unavailable as reason:
        print(reason, file=sys.stderr)
        return 3
    return 0


sys.exit(main())
