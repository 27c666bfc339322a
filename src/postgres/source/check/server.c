/* What logical decoding needs of the server and of the role. */
#include <inttypes.h>

#include "postgres/source/check/private.h"
#include "postgres/source/log/replication.h"
#include "postgres/source/slot.h"

#define THEN_RESTART " -- then restart PostgreSQL"
#define THEN_RELOAD " SELECT pg_reload_conf();"

enum {
    SPARE = 4, /* slots or senders that a fix adds */
};

enum fact {
    WAL_LEVEL,
    MAY_REPLICATE,
    IS_RDS,
    MAX_SLOTS,
    USED_SLOTS,
    MAX_SENDERS,
    USED_SENDERS,
    KEEP_SIZE,
    IDLE_TIMEOUT_S,
    STANDBY_NAMES,
    MAY_BE_STANDBY,
    ENCODING,
};

/* Amazon RDS has a role in place of the attribute. */
static const char FACTS_SQL[] =
    "SELECT current_setting('wal_level'),"
    " rolsuper OR rolreplication OR coalesce(pg_has_role(rds, 'USAGE'), false), rds IS NOT NULL,"
    " current_setting('max_replication_slots')::int, (SELECT count(*) FROM pg_replication_slots),"
    " current_setting('max_wal_senders')::int, (SELECT count(*) FROM pg_stat_replication),"
    " nullif(current_setting('max_slot_wal_keep_size'), '-1'),"
    " (SELECT setting::int8 FROM pg_settings WHERE name = 'idle_replication_slot_timeout'),"
    " standbys, ARRAY['*', lower(current_setting('application_name'))]"
    "  && regexp_split_to_array(lower(standbys), '[\\s,()\"]+') AND standbys <> '',"
    " current_setting('server_encoding')"
    " FROM pg_roles, to_regrole('rds_replication') AS rds,"
    " current_setting('synchronous_standby_names') AS standbys WHERE rolname = current_user";

static void check_wal_level(struct pgs_exam *exam, const PGresult *facts)
{
    const char *level = pg_get_text(facts, 0, WAL_LEVEL);
    if (strcmp(level, "logical") == 0)
        pgs_exam_add(exam, "wal_level", FINDING_PASS, NULL, "wal_level is logical.");
    else
        pgs_exam_add(exam, "wal_level", FINDING_FAIL,
                     pg_get_int(facts, 0, IS_RDS)
                         ? "Set rds.logical_replication to 1 in the parameter group, and reboot."
                         : "ALTER SYSTEM SET wal_level = logical;" THEN_RESTART,
                     "wal_level is %s, and only with logical does the WAL hold whole changes.",
                     level);
}

static bool check_attribute(struct pgs_exam *exam, const PGresult *facts)
{
    const char *role = exam->role_sql;
    bool granted = pg_get_int(facts, 0, MAY_REPLICATE);
    if (granted)
        pgs_exam_add(exam, "replication", FINDING_PASS, NULL, "Role %s has REPLICATION.", role);
    else
        pgs_exam_add(exam, "replication", FINDING_FAIL,
                     pg_get_int(facts, 0, IS_RDS)
                         ? pgs_exam_text(exam, "GRANT rds_replication TO %s;", role)
                         : pgs_exam_text(exam, "ALTER ROLE %s REPLICATION;", role),
                     "Role %s lacks the REPLICATION attribute, so it cannot read the WAL.", role);
    return granted;
}

static bool check_room(struct pgs_exam *exam, const char *setting, const char *things, int64_t most,
                       int64_t used)
{
    if (used < most)
        pgs_exam_add(exam, setting, FINDING_PASS, NULL, "%" PRId64 " of %" PRId64 " %s are free.",
                     most - used, most, things);
    else
        pgs_exam_add(exam, setting, FINDING_FAIL,
                     pgs_exam_text(exam, "ALTER SYSTEM SET %s = %" PRId64 ";" THEN_RESTART, setting,
                                   used + SPARE),
                     "No %s are free: %s is %" PRId64 ", and the stream needs one.", things,
                     setting, most);
    return used < most;
}

static void check_slot(struct pgs_exam *exam, const PGresult *facts, const struct pgs_slot *slot)
{
    const char *name = exam->conn->source->names.slot;
    if (!slot->exists)
        check_room(exam, "max_replication_slots", "replication slots",
                   pg_get_int(facts, 0, MAX_SLOTS), pg_get_int(facts, 0, USED_SLOTS));
    else if (slot->fits)
        pgs_exam_add(exam, "max_replication_slots", FINDING_PASS, NULL,
                     "The stream has its replication slot, %s.", name);
    else
        pgs_exam_add(exam, "stream_name", FINDING_FAIL, "Give this stream another name.",
                     "Replication slot %s exists already, %s. A server's databases share one set "
                     "of slot names.",
                     name,
                     !*slot->database ? "as a physical slot"
                     : strcmp(slot->database, exam->conn->database) == 0
                         ? "for another plugin than pgoutput"
                         : pgs_exam_text(exam, "for database %s", slot->database));
}

/* A pooler passes all the other checks. */
static void try_sender(struct pgs_exam *exam)
{
    struct error err;
    struct pgs_replication *replication = pgs_replication_open(exam->conn, &err);
    if (replication)
        pgs_replication_close(replication);
    else
        pgs_exam_add(
            exam, "replication_connection", FINDING_FAIL,
            "Point source.url at the server itself, not at a pooler, and let the role have "
            "several connections.",
            "A replication connection failed: %s", err.message)
            ->transient = err.kind == ERROR_RETRY;
}

static void check_sender(struct pgs_exam *exam, const PGresult *facts, const struct pgs_slot *slot,
                         bool granted)
{
    if (slot->fits && slot->active_pid)
        pgs_exam_add(exam, "max_wal_senders", FINDING_PASS, NULL, "The stream has a WAL sender.");
    else if (check_room(exam, "max_wal_senders", "WAL senders", pg_get_int(facts, 0, MAX_SENDERS),
                        pg_get_int(facts, 0, USED_SENDERS)) &&
             granted && !exam->report->brief)
        try_sender(exam);
}

static void check_keep_size(struct pgs_exam *exam, const PGresult *facts)
{
    const char *size = pg_get_text(facts, 0, KEEP_SIZE);
    if (size)
        pgs_exam_add(exam, "max_slot_wal_keep_size", FINDING_PASS, NULL,
                     "A slot holds at most %s of WAL. A stream that falls further behind copies "
                     "its tables again.",
                     size);
    else
        pgs_exam_add(exam, "max_slot_wal_keep_size", FINDING_WARN,
                     "ALTER SYSTEM SET max_slot_wal_keep_size = '50GB';" THEN_RELOAD
                     " -- or what the WAL's disk can spare",
                     "max_slot_wal_keep_size is unlimited, so while no agent runs, the slot can "
                     "fill the server's disk with WAL.");
}

/* These are named only when they are amiss. */
static void check_rare_settings(struct pgs_exam *exam, const PGresult *facts)
{
    int64_t idle_s = pg_get_int(facts, 0, IDLE_TIMEOUT_S);
    int64_t pause_s = exam->conn->source->options->max_pause_ms / 1000;
    if (idle_s && idle_s < pause_s)
        pgs_exam_add(exam, "idle_replication_slot_timeout", FINDING_WARN,
                     pgs_exam_text(exam,
                                   "ALTER SYSTEM SET idle_replication_slot_timeout = '%" PRId64
                                   "s';" THEN_RELOAD,
                                   pause_s),
                     "The server gives up a slot after %" PRId64 " s without a reader, which is "
                     "sooner than source.slot.max_pause. Every table is then copied again.",
                     idle_s);
    if (pg_get_int(facts, 0, MAY_BE_STANDBY))
        pgs_exam_add(exam, "synchronous_standby_names", FINDING_WARN,
                     "List the real standbys by name in synchronous_standby_names.",
                     "synchronous_standby_names is '%s', so the stream can count as a synchronous "
                     "standby. Commits would wait for it, and it cannot take over from the server.",
                     pg_get_text(facts, 0, STANDBY_NAMES));
    if (strcmp(pg_get_text(facts, 0, ENCODING), "SQL_ASCII") == 0)
        pgs_exam_add(exam, "encoding", FINDING_WARN,
                     "Store only UTF-8 in the captured tables, or reload the database as UTF8.",
                     "The database's encoding is SQL_ASCII, which takes any bytes. Text that is "
                     "not UTF-8 cannot be captured.");
}

bool pgs_check_server(struct pgs_exam *exam, struct error *err)
{
    struct pg *pg = exam->conn->pg;
    /* The slot comes second, so that one which an agent takes meanwhile counts as its own. */
    pg_send(pg, FACTS_SQL, PG_NO_PARAMS);
    PGresult *facts = pg_fetch(pg, err);
    struct pgs_slot slot;
    bool ok = facts && pgs_slot_look(pg, exam->conn->source->names.slot, &slot, err);
    if (ok) {
        check_wal_level(exam, facts);
        bool granted = check_attribute(exam, facts);
        check_slot(exam, facts, &slot);
        check_sender(exam, facts, &slot, granted);
        check_keep_size(exam, facts);
        check_rare_settings(exam, facts);
    }
    PQclear(facts);
    return ok;
}
