# shellcheck shell=bash
# The part of ./dev that builds, runs and reports on the fuzz targets.

build_fuzzer() {
    local clang
    need 'clang-14|clang'
    clang=$(command -v clang-14 || command -v clang)
    need "libclang-rt-$("$clang" -dumpversion | cut -d. -f1)-dev"
    say 'Building build/fuzz/fuzzer'
    configure_tree fuzz "CC=$clang" "CFLAGS=$SANITIZE -fsanitize=fuzzer-no-link" \
        CPPFLAGS=-D__SANITIZE_ADDRESS__ &&
        make_in fuzz fuzzer >/dev/null
}

# fuzz_target NAME SECONDS leaves its output, and last its times, in build/fuzzing/NAME/log.
# One allocation may pass 256 MB only for an input that really holds or inflates to that much.
fuzz_target() {
    local folder=build/fuzzing/$1 options=() status=0 TIMEFORMAT='times: %0R %0U %0S'
    rm -rf "$folder/seeds"
    mkdir -p "$folder"/{corpus,seeds}
    [[ ! -f tests/fuzz/$1.dict ]] || options=("-dict=tests/fuzz/$1.dict")
    {
        time FUZZ_TARGET=$1 FUZZ_SEEDS=$folder/seeds UBSAN_OPTIONS=print_stacktrace=1 \
            ASAN_OPTIONS=quarantine_size_mb=32 build/fuzz/fuzzer "${options[@]}" \
            -max_total_time="$2" -max_len=8192 -timeout=25 -malloc_limit_mb=256 \
            -print_final_stats=1 -artifact_prefix="$folder/" "$folder"/{corpus,seeds} || status=$?
    } &>"$folder/log"
    echo "status: $status" >>"$folder/log"
}

fuzz_report() {
    awk -v name="$1" '
        /^#[0-9]+.* cov: / { for (i = 1; i < NF; i++) if ($i == "cov:") edges = $(i + 1) }
        /^stat::number_of_executed_units:/ { runs = $2 }
        /Test unit written to / { input = $NF }
        /^times: / { wall = $2; cpu = $3 + $4 }
        /^status: / { clean = $2 == 0 }
        END {
            printf "%-12s %5d s, %5d s of CPU, %10d runs, %5d edges: %s\n", name, wall, cpu, runs,
                edges, clean ? "clean" : "FAILED; see " FILENAME
            if (input) printf "    FUZZ_TARGET=%s build/fuzz/fuzzer %s\n", name, input
            exit !clean
        }' "build/fuzzing/$1/log"
}
