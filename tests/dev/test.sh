# shellcheck shell=bash
# The part of ./dev that runs the linters and tests, and counts their results.

# count NAME PASSED FAILED STATUS. A bad exit status is a failure even if no test owns up to it.
count() {
    local bad=$(($3 == 0 && $4 != 0 ? 1 : $3))
    passed=$((passed + $2)) failed=$((failed + bad))
    ((bad == 0)) || failures+=("$1")
}

# step NAME COMMAND... counts a command as one test, and returns its status.
step() {
    local status=0
    say "$1"
    "${@:2}" || status=$?
    count "$1" $((status == 0)) 0 "$status"
    return "$status"
}

summary() {
    echo
    ((failed == 0)) || printf 'Failed: %s\n' "${failures[@]}"
    echo "$passed passed, $failed failed"
    ((failed == 0))
}

check_format() {
    find src tests \( -name '*.[ch]' -o -name '*.java' \) -print0 |
        xargs -0 "$clang_format" --dry-run -Werror
}

linters() {
    step clang-format check_format || true
    step clang-tidy check_tidy || true
    step 'ruff check' "$ruff" check --no-cache -q tests || true
    step 'ruff format' "$ruff" format --no-cache -q --diff tests || true
    step shellcheck shellcheck --external-sources --check-sourced dev .ci/run \
        etc/completion.bash etc/debian/{postinst,prerm,postrm} || true
}

check_tidy() { configure_release && make_in release -k -O tidy CLANG_TIDY="$clang_tidy"; }

unit_tests() {
    local status=0 logs ran ok
    say 'Unit tests, under ASan and UBSan'
    find build/sanitize -name '*_test.log' -delete
    UBSAN_OPTIONS=print_stacktrace=1 make_in sanitize check VERBOSE=1 || status=$?
    logs=$(find build/sanitize -name '*_test.log' -exec cat {} + | tr -d '\0')
    ran=$(grep -ac '^\[ RUN  *\]' <<<"$logs") || true
    ok=$(grep -ac '^\[  *OK \]' <<<"$logs") || true
    count 'unit tests' "$ok" $((ran - ok)) "$status"
}

# Making and dropping databases is much of the tests' work, and is quicker in memory.
scratch_folder() {
    local free_gb
    free_gb=$(df --output=avail -BG /dev/shm 2>/dev/null | tr -dc 0-9)
    if ((${free_gb:-0} >= 12)); then echo /dev/shm; else echo /tmp; fi
}

# end_to_end TITLE PYTEST_ARGS...
end_to_end() {
    local status=0 report=build/pytest.xml tests=0 bad=0 skipped=0
    say "$1"
    rm -f "$report"
    TMPDIR=${TMPDIR:-$(scratch_folder)} python -m pytest -q -n 6 --timeout 600 -m "$marks" \
        --junitxml "$report" "${@:2}" || status=$?
    if [[ -f $report ]]; then
        read -r tests bad skipped < <(python -c '
import sys, xml.etree.ElementTree as xml
cases = list(xml.parse(sys.argv[1]).iter("testcase"))
having = lambda *tags: sum(any(child.tag in tags for child in case) for case in cases)
print(len(cases), having("failure", "error"), having("skipped"))' "$report")
    fi
    count "$1" $((tests - bad - skipped)) "$bad" "$status"
}

# optional TITLE COMMAND... keeps the command's output in $fetched. It is false if the command
# fails, which counts as a failure unless this machine simply has no way to fetch the thing.
optional() {
    local status=0
    fetched=$("${@:2}") || status=$?
    if ((status == UNAVAILABLE)); then
        say "Not tested: $1"
    else
        count "fetching $1" 0 0 "$status"
    fi
    return "$status"
}

check_fault_points() {
    grep -q TAILRACE_FAULTS build/sanitize/tailrace && ! grep -q TAILRACE_FAULTS build/tailrace
}

# Shorter runs, each differing from the main one in its client library or its server.
variants() {
    local cases=tests/e2e/test_cases.py arguments older=()
    local other_cases='(test_live and core) or tls' sanitized_cases=test_live
    if [[ $marks ]]; then
        other_cases='(test_live and (orders or charsets or large-row)) or verification'
        sanitized_cases='test_live and not schema and not cascades'
    fi
    if optional 'the other client library' other_client; then
        mapfile -t arguments <<<"$fetched"
        if step 'Tarball, with the other client library' build_tarball "${arguments[@]}"; then
            end_to_end 'Streaming with the other client library' \
                --binary=build/tarball/installed/usr/bin/tailrace -k "$other_cases" -n 2
        fi
    fi
    optional 'MySQL 8.0' python -m lab mysqld 8.0 && older=(--mysql 8.0)
    end_to_end 'SQL cases without GTIDs, under ASan and UBSan' "$cases" -k "$sanitized_cases" \
        --binary=build/sanitize/tailrace --gtid off "${older[@]}"
    end_to_end 'Chaos and fault points, under ASan and UBSan' \
        -m "fault_points${marks:+ and $marks}" --binary=build/sanitize/tailrace -n 2
    step 'Fault points in the sanitized build alone' check_fault_points || true
    if optional MariaDB python -m lab mysqld mariadb; then
        end_to_end "MariaDB's own SQL cases, under ASan and UBSan" "$cases" \
            --binary=build/sanitize/tailrace --mysql mariadb -k mariadb -n 0
    fi
    if optional 'MySQL 9.6' python -m lab mysqld 9.6; then
        end_to_end 'VECTOR on MySQL 9.6' "$cases" --mysql 9.6 -k vector -n 0
    fi
    if optional 'PostgreSQL 18' python -m lab postgres 18; then
        end_to_end 'PostgreSQL 18 as the source' tests/e2e/postgres/test_{crashes,generator}.py \
            --source-postgres 18 -n 2
    fi
}

# sanitized_end_to_end address|thread PYTEST_ARGS...
sanitized_end_to_end() {
    case ${1-} in
    address)
        build_sanitized
        end_to_end 'Under ASan and UBSan' --binary=build/sanitize/tailrace "${@:2}"
        ;;
    thread)
        configure_tree thread --enable-fault-points 'CFLAGS=-O1 -g -fsanitize=thread'
        make_in thread
        end_to_end 'Under TSan' --binary=build/thread/tailrace "${@:2}"
        ;;
    *) die '--sanitize takes address or thread' ;;
    esac
}

# Source, GTIDs, row metadata and warehouse. Each source meets both values of each of the others,
# where it has the choice; "-" is the server's own.
readonly MATRIX=(
    '5.7 on - 15' '5.7 off - 18'
    '8.0 on FULL 18' '8.0 off MINIMAL 15'
    '8.4 on MINIMAL 18' '8.4 off FULL 15'
    '9.6 on FULL 15' '9.6 off MINIMAL 18'
    'mariadb on - 15' 'mariadb on FULL 18'
)

# A PostgreSQL source, and its warehouse.
readonly POSTGRES_MATRIX=('15 18' '16 15' '17 18' '18 15')

# all_servers [WORD]. A server that cannot be had is a failure here.
all_servers() {
    local row source gtid metadata postgres title chosen
    for row in "${MATRIX[@]}"; do
        read -r source gtid metadata postgres <<<"$row"
        title="Source $source, GTIDs $gtid, PostgreSQL $postgres"
        chosen=(--mysql "$source" --gtid "$gtid" --postgres "$postgres")
        if [[ $metadata != - ]]; then
            title+=", $metadata row metadata"
            chosen+=(--row-metadata "$metadata")
        fi
        [[ $title == *"${1-}"* ]] || continue
        [[ $source != mariadb ]] || need_mariadb
        end_to_end "$title" "${chosen[@]}" tests/e2e/test_values.py \
            tests/e2e/test_cases.py::test_live_then_snapshot tests/e2e/test_generator.py::test_seed
    done
    for row in "${POSTGRES_MATRIX[@]}"; do
        read -r source postgres <<<"$row"
        title="Source postgres $source, PostgreSQL $postgres"
        [[ $title == *"${1-}"* ]] || continue
        end_to_end "$title" --source-postgres "$source" --postgres "$postgres" tests/e2e/postgres
    done
    ((passed + failed)) || die "no combination of servers has \"${1-}\" in its title"
}
