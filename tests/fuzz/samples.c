#include "samples.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "../unit/mysql/binlog/captured_rows.h"

const struct capture *samples_capture(size_t index)
{
    return index < COUNT_OF(captures) ? &captures[index] : NULL;
}

struct schema *samples_schema(const struct capture *capture)
{
    struct schema *schema = capture_schema(capture);
    schema->key = arena_new(&schema->arena, 1, sizeof *schema->key);
    schema->key_count = 1;
    schema->key_name = "PRIMARY";
    schema->engine = "InnoDB";
    schema->collation = "utf8mb4_bin";
    for (size_t i = 0; i < schema->column_count; i++)
        if (schema->columns[i].charset)
            schema->columns[i].collation =
                arena_printf(&schema->arena, "%s_bin", schema->columns[i].charset);
    return schema;
}

struct binlog_format samples_format(unsigned server_version, bool mariadb)
{
    struct binlog_format format = {.server_version = server_version, .mariadb = mariadb};
    memset(format.post_header_sizes, 8, EVENT_WRITE_ROWS);
    memset(format.post_header_sizes + EVENT_WRITE_ROWS, 10, EVENT_PAYLOAD - EVENT_WRITE_ROWS);
    return format;
}

void samples_add_schema(struct schema *schema)
{
    struct buffer packed = {0};
    schema_pack(schema, &packed);
    fuzz_add_part(buffer_span(&packed));
    buffer_free(&packed);
    schema_release(schema);
}

/* Adds the next sample at or after `at` to `out`, and returns its end; NULL if there is none. */
typedef const char *sample_finder(const char *at, struct buffer *out);

/* Literals side by side are one. Of the escapes, only \n and those that quote are undone. */
static const char *find_string(const char *at, struct buffer *out)
{
    at = strchr(at, '"');
    while (at && *at == '"') {
        for (at++; *at && *at != '"' && *at != '\n'; at++) {
            bool escaped = *at == '\\' && at[1];
            at += escaped;
            buffer_add_byte(out, escaped && *at == 'n' ? '\n' : (uint8_t)*at);
        }
        at += *at == '"';
        at += strspn(at, " \n");
    }
    return at;
}

static const char *find_statement(const char *at, struct buffer *out)
{
    while (*at == '\n' || strncmp(at, "--", 2) == 0)
        at += *at == '\n' ? 1 : strcspn(at, "\n");
    const char *end = strstr(at, ";\n");
    if (!end)
        return NULL;
    buffer_add(out, at, (size_t)(end - at));
    return end + 1;
}

/* The caller frees it. */
static char *read_file(const char *path)
{
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "r");
    assert(file);
    ssize_t size = getdelim(&text, &capacity, 0, file);
    assert(size > 0);
    fclose(file);
    return text;
}

static struct texts gather(const char *pattern, sample_finder *find, struct arena *arena)
{
    glob_t paths;
    int failed = glob(arena_printf(arena, "%s/%s", FUZZ_TESTS_DIR, pattern), 0, NULL, &paths);
    assert(!failed);
    struct buffer items = {0};
    struct buffer sample = {0};
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char *text = read_file(paths.gl_pathv[i]);
        for (const char *at = text; (at = find(at, &sample)); sample.size = 0) {
            const char *item = arena_copy(arena, sample.bytes, sample.size);
            buffer_add(&items, (const void *)&item, sizeof item);
        }
        free(text);
    }
    struct texts texts = {(const char **)arena_copy(arena, items.bytes, items.size),
                          items.size / sizeof(char *)};
    buffer_free(&items);
    buffer_free(&sample);
    globfree(&paths);
    return texts;
}

struct texts samples_strings(const char *pattern, struct arena *arena)
{
    return gather(pattern, find_string, arena);
}

struct texts samples_statements(const char *pattern, struct arena *arena)
{
    return gather(pattern, find_statement, arena);
}
