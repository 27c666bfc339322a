"""Finds the servers' programs, and fetches from conda-forge the versions that are missing."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tailrace"
# Root runs PostgreSQL as the user postgres, who cannot enter root's home.
POSTGRES_CACHE = Path("/var/cache/tailrace") if os.geteuid() == 0 else CACHE
OLDEST_POSTGRES = 15
DEFAULT_MYSQL = "8.4"
MYSQL_PACKAGES = {
    "5.7": ["mysql=5.7.20"],
    "8.0": ["mysql-server=8.0.33", "mysql-client=8.0.33"],
    "8.4": ["mysql-server=8.4.2", "mysql-client=8.4.2"],
    "9.6": ["mysql-server=9.6.0", "mysql-client=9.6.0"],
}
MOTO_PACKAGES = ["moto==5.2.7", "boto3==1.45.8", "flask==3.1.3", "flask-cors==6.0.5"]
MARIADB = "mariadb"
SOURCES = [*MYSQL_PACKAGES, MARIADB]


class Unavailable(Exception):
    """This machine does not have the program and cannot fetch it."""


@contextmanager
def cache_entry(name: str, cache: Path = CACHE) -> Iterator[Path]:
    """A path in the cache, which no other process fills meanwhile."""
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield cache / name


def maven_jars(pom: Path, folder: Path, version: str) -> None:
    """Put the jars that a pom depends on into the folder. `version` is one of its properties."""
    folder.mkdir(exist_ok=True)
    maven = ["mvn", "--batch-mode", "--quiet", f"--file={shutil.copy(pom, folder)}"]
    wanted = [f"-D{version}", "-DincludeScope=runtime", "-DoutputDirectory=."]
    subprocess.run([*maven, *wanted, "dependency:copy-dependencies"], check=True, stdout=sys.stderr)


def conda_prefix(name: str, packages: list[str], proof: str, cache: Path = CACHE) -> Path:
    """A cached conda-forge environment, created unless it holds the file `proof`."""
    with cache_entry(name, cache) as prefix:
        if not (prefix / proof).exists():
            tools = filter(None, map(shutil.which, ["micromamba", "mamba", "conda"]))
            if not (conda := next(tools, None)):
                raise Unavailable(
                    f"Cannot find {packages[0]}. It can be fetched from conda-forge, "
                    "once micromamba, mamba or conda is on PATH."
                )
            print(f"Fetching {' '.join(packages)} into {prefix}", file=sys.stderr)
            create = [conda, "create", "-qy", "-p", str(prefix), "--override-channels"]
            subprocess.run([*create, "-c", "conda-forge", *packages], check=True, stdout=sys.stderr)
        return prefix


def banner(program: Path) -> str:
    return subprocess.check_output([program, "--version"], text=True)


def on_path(program: str) -> str | None:
    return shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")


def promtool() -> Path:
    if found := shutil.which("promtool", path=f"{CACHE}/promtool/usr/bin:{os.environ['PATH']}"):
        return Path(found)
    raise Unavailable("Cannot find promtool, which ./dev test fetches.")


def chromium() -> Path:
    if found := on_path("chromium"):
        return Path(found)
    raise Unavailable("Cannot find chromium, which ./dev test installs on Debian.")


def moto_python() -> Path:
    """The interpreter of a cached environment that has moto's server, for SNS, SQS and IAM."""
    with cache_entry(MOTO_PACKAGES[0].replace("==", "-")) as prefix:
        if not (prefix / "complete").exists():
            print(f"Fetching moto into {prefix}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", prefix], check=True)
            install = [prefix / "bin/pip", "install", "-q", "--disable-pip-version-check"]
            subprocess.run([*install, *MOTO_PACKAGES], check=True, stdout=sys.stderr)
            (prefix / "complete").touch()
        return prefix / "bin/python"


def mysqld(version: str | None) -> Path:
    """The server of a version such as "8.0": from PATH if it is there, else from conda-forge.

    Without a version, any MySQL on PATH will do. "mariadb" is the MariaDB on PATH.
    """
    if version == MARIADB:
        if found := on_path("mariadbd"):
            return Path(found)
        raise Unavailable("Cannot find mariadbd. Debian has it in mariadb-server-core.")
    if found := on_path("mysqld"):
        text = banner(Path(found))
        if "MariaDB" not in text and (version is None or f"Ver {version}." in text):
            return Path(found)
    version = version or DEFAULT_MYSQL
    return conda_prefix(f"mysql-{version}", MYSQL_PACKAGES[version], "bin/mysqld") / "bin/mysqld"


def client() -> Path:
    """A prefix that holds Oracle's client library and its headers."""
    return conda_prefix("mysql-devel-8.4", ["mysql-devel=8.4.2"], "lib/libmysqlclient.so")


def postgres_bin(version: str | None) -> Path:
    """The programs of a major version, installed or else from conda-forge; or a given folder.

    Without a version, the newest that is installed.
    """
    if version and "/" in version:
        return Path(version)
    found = list(Path("/usr/lib/postgresql").glob(f"{version or '*'}/bin/initdb"))
    found = [initdb for initdb in found if float(initdb.parts[-3]) >= OLDEST_POSTGRES]
    if found:
        return max(found, key=lambda initdb: float(initdb.parts[-3])).parent
    if not (version and version.isdigit() and int(version) >= OLDEST_POSTGRES):
        wanted = version or f"{OLDEST_POSTGRES} or later"
        raise Unavailable(f"Cannot find PostgreSQL {wanted} in /usr/lib/postgresql.")
    packages = [f"postgresql={version}"]
    return conda_prefix(f"postgresql-{version}", packages, "bin/initdb", POSTGRES_CACHE) / "bin"
