"""Prints where a program or library is, after fetching it if need be. `./dev` uses this."""

import argparse
import sys

from . import installs

FINDERS = {"libmysqlclient": installs.client, "moto": installs.moto_python}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m lab", description=__doc__)
    parser.add_argument("what", choices=["mysqld", *FINDERS])
    parser.add_argument("version", nargs="?", choices=installs.SOURCES)
    given = parser.parse_args()
    try:
        print(installs.mysqld(given.version) if given.what == "mysqld" else FINDERS[given.what]())
    except installs.Unavailable as reason:
        print(reason, file=sys.stderr)
        return 3
    return 0


sys.exit(main())
