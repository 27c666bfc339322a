AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src $(MYSQL_CFLAGS) $(MSGPACK_CFLAGS) $(DEPS_CFLAGS) \
	$(KAFKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)
LDADD = libtailrace.a $(MYSQL_LIBS) $(MSGPACK_LIBS) $(DEPS_LIBS) $(KAFKA_LIBS) -lm
ARFLAGS = cr

bin_PROGRAMS = tailrace
tailrace_SOURCES = src/cli/main.c

noinst_LIBRARIES = libtailrace.a
libtailrace_a_SOURCES =
nodist_libtailrace_a_SOURCES =
check_PROGRAMS =
CLEANFILES =
MOSTLYCLEANFILES =
EXTRA_DIST = dev doc etc .ci/run .clang-format .clang-tidy .pytest.ini .ruff.toml \
	tests/bench tests/cases tests/chaos tests/conftest.py tests/demo tests/dev tests/e2e \
	tests/generator tests/fuzz tests/lab tests/unit/mysql/binlog/capture_rows.py \
	tests/unit/hex.h tests/unit/postgres/source/follow/capture_messages.py \
	tests/unit/postgres/source/follow/captured_messages.h

# Each folder lists its own sources and unit tests.
include src/base/files.am
include src/model/files.am
include src/config/files.am
include src/mysql/files.am
include src/mysql/binlog/files.am
include src/mysql/check/files.am
include src/mysql/ddl/files.am
include src/mysql/log/files.am
include src/postgres/files.am
include src/postgres/source/files.am
include src/postgres/source/catalog/files.am
include src/postgres/source/check/files.am
include src/postgres/source/copy/files.am
include src/postgres/source/follow/files.am
include src/postgres/source/log/files.am
include src/warehouse/files.am
include src/pipeline/files.am
include src/verify/files.am
include src/upkeep/files.am
include src/shape/files.am
include src/local/files.am
include src/journal/files.am
include src/format/files.am
include src/output/files.am
include src/output/kafka/files.am
include src/output/http/files.am
include src/monitor/files.am
include src/cli/files.am
include etc/files.am
include etc/install.am
include tests/fuzz/files.am

# A unit test is tests/unit/FOLDER/NAME_test.c, added to check_PROGRAMS.
TESTS = $(check_PROGRAMS)
tests/unit/%.o: AM_CFLAGS = -std=c11 -pthread -Wall $(CMOCKA_CFLAGS)
tests/unit/%_test: LIBS += $(CMOCKA_LIBS)

# `make tidy` runs clang-tidy on each file that has changed since it last passed.
CLANG_TIDY = clang-tidy
TIDY_FILES = $(filter %.c,$(tailrace_SOURCES) $(libtailrace_a_SOURCES)) $(check_PROGRAMS:=.c) \
	$(filter-out %_test.c,$(FUZZ_FILES))
TIDY_STAMPS = $(TIDY_FILES:.c=.tidy)
CLEANFILES += $(TIDY_STAMPS)

.PHONY: tidy
tidy: $(TIDY_STAMPS)
%.tidy: %.c $(filter %.h,$(libtailrace_a_SOURCES) $(EXTRA_DIST)) .clang-tidy
	$(AM_V_at)$(CLANG_TIDY) --quiet $< -- -std=c11 -fno-caret-diagnostics \
		$(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(CMOCKA_CFLAGS)
	$(AM_V_at)$(MKDIR_P) $(@D) && touch $@

# Whole folders are shipped, so what a build or a test left in them is taken out.
dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) \
		-prune -exec rm -rf {} +
	cd $(distdir) && rm -f $(MOSTLYCLEANFILES)
