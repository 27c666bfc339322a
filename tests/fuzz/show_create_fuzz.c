/* The catalog's text. Input: what SHOW CREATE TABLE gives, which is also read as a column's type.
 */
#include <stdlib.h>

#include "mysql/show_create.h"
#include "properties.h"
#include "samples.h"

static bool run(struct cursor in, struct arena *arena)
{
    static const struct captured_column columns[] = {
        {"a", "int"}, {"b", "int"}, {"c", "enum", .charset = "utf8mb4"}, {0}};
    const char *text = fuzz_take_text(&in, arena);
    char *stable = show_create_stable(text);
    assert(strstr(text, " AUTO_INCREMENT=") ? strlen(stable) <= strlen(text)
                                            : strcmp(stable, text) == 0);
    free(stable);

    struct schema *schema = capture_schema(&(struct capture){.columns = columns});
    bool has_keys = show_create_foreign_keys(text, schema) && schema->foreign_key_count;
    bool has_labels = show_create_labels(text, &schema->arena, &schema->columns[2]);
    schema->columns[1].generated = true;
    show_create_expressions(text, schema);
    require_stored_schema(schema);
    schema_release(schema);
    return has_keys || has_labels;
}

static void seed(struct arena *arena)
{
    struct texts texts = samples_strings("unit/mysql/show_create_test.c", arena);
    for (size_t i = 0; i < texts.count; i++) {
        if (strstr(texts.items[i], "CREATE TABLE") || strstr(texts.items[i], "','")) {
            fuzz_add_part(fuzz_span(texts.items[i]));
            fuzz_seed();
        }
    }
}

FUZZ_TARGET("show_create", run, seed)
