# shellcheck shell=bash
# The part of ./dev that installs what a command needs.

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "sudo is missing; run this as root: $*"
        sudo "$@"
    fi
}

installed() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null; }

apt_update() {
    command -v apt-get >/dev/null ||
        die "this needs Debian or Ubuntu; doc/development.md says how to build elsewhere"
    [[ $apt_updated ]] || as_root apt-get update -qq >&2 ||
        echo "dev: going on with the package lists that could be had" >&2
    apt_updated=yes
}

# Prints the first of "a|b" that the distribution offers.
offered() {
    local name
    for name in ${1//|/ }; do
        if LC_ALL=C apt-cache policy "^$name\$" | grep 'Candidate: [0-9]' >/dev/null; then
            echo "$name"
            return
        fi
    done
    return 1
}

# Installs the packages that are missing, and removes none. Any one of "a|b" will do.
need() {
    local choices name missing=()
    for choices; do
        for name in ${choices//|/ }; do
            installed "$name" && continue 2
        done
        apt_update
        name=$(offered "$choices") || die "this distribution has no package $choices"
        missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends \
        --no-remove -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "${missing[@]}" >/dev/null
}

need_compiler() {
    need gcc libc6-dev make autoconf automake 'pkgconf|pkg-config' libpq-dev libconfig-dev \
        'default-libmysqlclient-dev|libmysqlclient-dev|libmariadb-dev' \
        'libmsgpack-c-dev|libmsgpack-dev' libzstd-dev libdeflate-dev libxxhash-dev libjansson-dev \
        libssl-dev libmicrohttpd-dev 'libcurl4-openssl-dev|libcurl4-gnutls-dev' libsystemd-dev \
        libunistring-dev libsqlite3-dev librdkafka-dev libcmocka-dev
}

need_packager() { need build-essential debhelper; }

need_package_tests() {
    need_packager
    need bash-completion mandoc strace systemd
}

# Debian 12 has promtool only in the package that starts Prometheus, so it is only unpacked.
# Ubuntu has Chromium only as a snap, and skips the page's test.
need_monitor_tools() {
    local prefix=$CACHE/promtool name
    grep -qi ubuntu /etc/os-release || need chromium
    [[ ! -x $prefix/usr/bin/promtool ]] || return 0
    apt_update
    name=$(offered 'promtool|prometheus') || die 'this distribution has no promtool'
    mkdir -p "$prefix"
    (cd "$prefix" && apt-get download -qq "$name" &&
        dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool && rm ./*.deb) >&2
}

need_postgres() {
    local no_cluster=/etc/postgresql-common/createcluster.d/tailrace-dev.conf
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null && return
    apt_update
    # Only the programs are wanted, so the package is kept from making and starting a server.
    echo 'create_main_cluster = false' | as_root install -D -m 644 /dev/stdin "$no_cluster"
    (
        trap 'as_root rm -f "$no_cluster"' EXIT
        need postgresql
    )
}

# For the newest installed server, if the distribution has it. Its test is skipped otherwise.
need_wal2json() {
    local name
    name=postgresql-$(basename -a /usr/lib/postgresql/* | sort -n | tail -1)-wal2json
    installed "$name" || { apt_update && ! offered "$name" >/dev/null; } || need "$name"
}

# The lab takes MySQL from PATH, or else from conda-forge. Ubuntu's core packages put it on PATH
# with no service and no AppArmor profile. Where neither can be had, MariaDB stands in.
need_mysql() {
    local server='mysql-server-core|mysql-server-core-8.0'
    if ! PATH=$PATH:/usr/sbin command -v mysqld >/dev/null && grep -qi ubuntu /etc/os-release; then
        need "$server" "${server//server/client}"
    fi
    python -m lab mysqld >/dev/null && return
    (($? == UNAVAILABLE)) || die 'cannot fetch MySQL'
    say "No MySQL can be had here, so the source is the distribution's MariaDB"
    need_mariadb
    export LAB_MYSQL=mariadb
}

# The core packages have the programs and no service.
need_mariadb() { need mariadb-server-core mariadb-client-core; }

# need_servers [ARGS...]. A command whose arguments choose a PostgreSQL source needs no MySQL.
need_servers() {
    need python3 python3-cryptography python3-msgpack python3-psycopg2 python3-pymysql
    need_postgres
    [[ " $*" == *' --source'[\ =-]postgres* ]] || need_mysql
}

# The lab fetches the broker itself through Maven.
need_kafka() {
    need 'openjdk-17-jre-headless|default-jre-headless' maven ca-certificates 'kcat|kafkacat'
}

# The benchmark itself fetches Debezium through Maven, and pg_chameleon through pip.
need_peers() {
    need 'openjdk-17-jdk-headless|default-jdk-headless' maven python3-venv ca-certificates
}

need_linters() {
    # Version 14 where there is one, because each version formats and warns a little differently.
    need 'clang-format-14|clang-format' 'clang-tidy-14|clang-tidy' shellcheck
    clang_format=$(command -v clang-format-14 || command -v clang-format)
    clang_tidy=$(command -v clang-tidy-14 || command -v clang-tidy)
    ruff=$CACHE/ruff-$RUFF_VERSION/bin/ruff
    if [[ ! -x $ruff ]]; then
        need python3-venv ca-certificates
        /usr/bin/python3 -m venv "${ruff%/bin/*}"
        "${ruff%/*}/pip" install -q --disable-pip-version-check "ruff==$RUFF_VERSION"
    fi
}

# Prints configure's arguments, one a line, for the client library that is not the default here.
other_client() {
    local prefix
    if installed libmysqlclient-dev; then
        # The two development packages conflict, so MariaDB's headers are only unpacked.
        prefix=$CACHE/libmariadb-dev
        need libmariadb3 || return
        if [[ ! -d $prefix/usr/include ]]; then
            apt_update
            mkdir -p "$prefix"
            (cd "$prefix" && apt-get download -qq libmariadb-dev && dpkg-deb -x ./*.deb .) >&2 ||
                return
        fi
        printf '%s\n' "MYSQL_CFLAGS=-I$prefix/usr/include/mariadb" MYSQL_LIBS=-l:libmariadb.so.3
    else
        prefix=$(python -m lab libmysqlclient) || return
        # It brings a newer OpenSSL, which -lcrypto must find too.
        printf '%s\n' "MYSQL_CFLAGS=-I$prefix/include/mysql" \
            "MYSQL_LIBS=-L$prefix/lib $prefix/lib/libmysqlclient.so -Wl,-rpath,$prefix/lib"
    fi
}
