#include "mysql/check/cascades.h"

#include "mysql/ancestry.h"
#include "mysql/catalog.h"
#include "mysql/check/account.h"
#include "mysql/check/grants.h"

static const char NAME[] = "foreign_key_cascades";

struct findings {
    struct exam *exam;
    struct map definitions; /* all that were read, by name */
    struct buffer key;
    struct culprits children;
    struct culprits unreadable;
    struct culprits uncaptured; /* in the middle of a chain */
    struct culprits unlockable;
};

static void note_ancestor(struct findings *findings, const struct schema *schema)
{
    struct exam *exam = findings->exam;
    struct table_name name = schema->name;
    if (!schema->column_count && !account_selects_table(exam, name))
        culprits_add(
            &exam->arena, &findings->unreadable, name,
            account_fix(exam, account_selects_table, name, "SELECT", exam_quote_table(exam, name)));
    if (schema_has_cascades(schema) &&
        !filter_matches(&exam->options->filter, name, exam->server->fold_case))
        culprits_add(&exam->arena, &findings->uncaptured, name, NULL);
}

static struct schema *look_up(void *context, struct table_name name, struct error *err)
{
    struct findings *findings = context;
    struct buffer *key = &findings->key;
    table_name_key(name, key);
    struct schema *schema = map_get(&findings->definitions, key->bytes, key->size);
    if (schema)
        return schema_hold(schema);
    struct ancestry ancestry = {.client = findings->exam->client};
    schema = ancestry_read(&ancestry, name, err);
    ancestry_free(&ancestry);
    if (schema) {
        map_put(&findings->definitions, key->bytes, key->size, schema);
        note_ancestor(findings, schema);
    }
    return schema_hold(schema);
}

/* One short query. information_schema hides foreign keys from an account that may only SELECT. */
static bool may_have_cascades(struct exam *exam, struct table_name name)
{
    struct result rows = {0};
    const char *sql = exam_text(exam, "SHOW CREATE TABLE %s", exam_quote_table(exam, name));
    if (exam_try(exam, sql, &rows) || !rows.row_count || rows.column_count < 2)
        return false;
    const char *text = result_text(&rows, 0, 1);
    return text && (strstr(text, " CASCADE") || strstr(text, " SET NULL"));
}

static bool examine(struct findings *findings, struct table_name name, struct error *err)
{
    struct exam *exam = findings->exam;
    struct schema *bare = look_up(findings, name, err);
    if (!bare)
        return false;
    struct schema *schema = schema_clone(bare);
    bool ok = ancestry_gather(schema, name, look_up, findings, err);
    if (schema_has_cascades(schema)) {
        culprits_add(&exam->arena, &findings->children, name, NULL);
        if (exam->options->lock == LOCK_AUTO && exam->server->gtids &&
            !account_locks_db(exam, name))
            culprits_add(&exam->arena, &findings->unlockable, name, grants_lock_fix(exam, name));
    }
    schema_release(schema);
    schema_release(bare);
    return ok;
}

static void report(struct findings *findings)
{
    struct exam *exam = findings->exam;
    /* From 9.6 the server performs cascades above InnoDB, and logs them, unless this is ON. */
    bool logged = exam_variable_is(exam, "innodb_native_foreign_keys", "OFF");
    bool unreadable = !logged && findings->unreadable.count;
    bool uncaptured = !logged && findings->uncaptured.count;
    if (unreadable)
        exam_warn(
            exam, NAME, buffer_text(&findings->unreadable.fixes),
            "Cascades come from %s, on which %s lacks SELECT. Each delete or update there "
            "has the tables below copied again, and a cascade that starts above it is missed.",
            findings->unreadable.names, exam->account);
    if (uncaptured)
        exam_warn(exam, NAME, exam_text(exam, "Capture %s too.", findings->uncaptured.names),
                  "Cascades can pass through tables that are not captured: %s. Each one that does "
                  "has the tables below copied again.",
                  findings->uncaptured.names);
    if (findings->unlockable.count)
        exam_warn(exam, "cascade_lock", buffer_text(&findings->unlockable.fixes),
                  "Foreign keys cascade into %s, so unlike other tables a copy %s",
                  findings->unlockable.names,
                  account_flushes(exam, (struct table_name){"", ""})
                      ? "will start under FLUSH TABLES WITH READ LOCK, which briefly stops every "
                        "write on the server."
                      : "that takes no lock needs a moment free of cascades, and may fail.");
    if (!logged && exam->options->keeps_no_rows && findings->children.count)
        exam_warn(exam, NAME,
                  "Have consumers act on the journal's \"cascade\" notices, or delete and update "
                  "those rows in the application. MySQL 9.6 logs cascades, and a stream with a "
                  "warehouse works them out.",
                  "Foreign keys cascade into %s. The binlog leaves those rows out, so they get "
                  "no events.",
                  findings->children.names);
    else if (!unreadable && !uncaptured && findings->children.count)
        exam_pass(exam, NAME, "Cascades into %s are %s.", findings->children.names,
                  logged ? "in the binlog" : "performed in the warehouse");
}

static void release(void *schema)
{
    schema_release(schema);
}

void cascades_check(struct exam *exam)
{
    struct findings findings = {.exam = exam};
    struct error err;
    bool ok = exam->lost || catalog_prepare(exam->client, &err);
    for (size_t i = 0; ok && i < exam->readable.count; i++)
        if (may_have_cascades(exam, exam->readable.names[i]))
            ok = examine(&findings, exam->readable.names[i], &err);
    if (ok)
        report(&findings);
    else
        exam_warn(exam, NAME, "Run this check again.", "The foreign keys could not be read: %s.",
                  err.message);
    map_free(&findings.definitions, release);
    buffer_free(&findings.key);
    culprits_free(&findings.children);
    culprits_free(&findings.unreadable);
    culprits_free(&findings.uncaptured);
    culprits_free(&findings.unlockable);
}
