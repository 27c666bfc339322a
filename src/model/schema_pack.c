/* A schema's stored form. */
#include "base/mem.h"
#include "model/native.h"
#include "model/pack.h"
#include "model/schema.h"

static void pack_column(msgpack_packer *packer, const struct column *column)
{
    msgpack_pack_array(packer, 19);
    pack_text(packer, column->name);
    msgpack_pack_uint64(packer, column->type);
    msgpack_pack_uint64(packer, column->precision);
    msgpack_pack_uint64(packer, column->scale);
    msgpack_pack_uint64(packer, column->length);
    msgpack_pack_uint64(packer, column->nullable);
    pack_text(packer, column->source_type ? column->source_type : "");
    msgpack_pack_uint64(packer, column->is_unsigned);
    msgpack_pack_uint64(packer, column->auto_increment);
    msgpack_pack_uint64(packer, column->generated);
    pack_text(packer, column->expression);
    pack_text(packer, column->charset);
    pack_text(packer, column->collation);
    msgpack_pack_array(packer, column->label_count);
    for (size_t i = 0; i < column->label_count; i++)
        pack_span(packer, column->labels[i]);
    msgpack_pack_uint64(packer, column->is_flag);
    pack_text(packer, column->treatment);
    pack_text(packer, column->native_type);
    pack_text(packer, column->declared_type);
    msgpack_pack_uint64(packer, column->verbatim);
}

static struct span unpack_bytes(struct fields *fields, struct arena *arena)
{
    struct span span = fields_span(fields);
    if (span.bytes)
        span.bytes = arena_copy(arena, span.bytes, span.size);
    return span;
}

static void unpack_column(struct fields fields, struct arena *arena, struct column *column)
{
    column->name = fields_text(&fields, arena);
    column->type = (enum type)fields_unsigned(&fields, TYPE_COUNT - 1);
    column->precision = (uint32_t)fields_unsigned(&fields, UINT32_MAX);
    column->scale = (uint32_t)fields_unsigned(&fields, UINT32_MAX);
    column->length = fields_unsigned(&fields, UINT64_MAX);
    column->nullable = fields_unsigned(&fields, 1);
    column->source_type = fields_text(&fields, arena);
    column->is_unsigned = fields_unsigned(&fields, 1);
    column->auto_increment = fields_unsigned(&fields, 1);
    column->generated = fields_unsigned(&fields, 1);
    column->expression = fields_optional_text(&fields, arena);
    column->charset = fields_optional_text(&fields, arena);
    column->collation = fields_optional_text(&fields, arena);
    struct fields labels = fields_array(&fields);
    column->label_count = labels.left;
    column->labels = arena_new(arena, labels.left, sizeof *column->labels);
    for (size_t i = 0; i < column->label_count; i++)
        column->labels[i] = unpack_bytes(&labels, arena);
    column->is_flag = fields_unsigned(&fields, 1);
    column->treatment = fields_optional_text(&fields, arena);
    column->native_type = fields_optional_text(&fields, arena);
    column->declared_type = fields_optional_text(&fields, arena);
    column->verbatim = fields_unsigned(&fields, 1);
    if (column->type == TYPE_NATIVE && !native_find(column->native_type))
        *fields.ok = false;
}

static void pack_indexes(msgpack_packer *packer, const size_t *indexes, size_t count)
{
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count; i++)
        msgpack_pack_uint64(packer, indexes[i]);
}

static size_t *unpack_indexes(struct fields fields, struct schema *schema, size_t *count)
{
    *count = fields.left;
    size_t *indexes = arena_new(&schema->arena, fields.left, sizeof *indexes);
    for (size_t i = 0; i < *count; i++) {
        indexes[i] = fields_unsigned(&fields, SCHEMA_MAX_COLUMNS);
        if (indexes[i] >= schema->column_count)
            *fields.ok = false;
    }
    return indexes;
}

static void pack_foreign_key(msgpack_packer *packer, const struct foreign_key *key)
{
    msgpack_pack_array(packer, 7);
    pack_text(packer, key->name ? key->name : "");
    pack_text(packer, key->parent.db);
    pack_text(packer, key->parent.table);
    pack_indexes(packer, key->columns, key->column_count);
    msgpack_pack_array(packer, key->column_count);
    for (size_t i = 0; i < key->column_count; i++)
        pack_text(packer, key->parent_columns[i]);
    msgpack_pack_uint64(packer, key->on_delete);
    msgpack_pack_uint64(packer, key->on_update);
}

static void unpack_foreign_key(struct fields fields, struct schema *schema, struct foreign_key *key)
{
    struct arena *arena = &schema->arena;
    key->name = fields_text(&fields, arena);
    key->parent.db = fields_text(&fields, arena);
    key->parent.table = fields_text(&fields, arena);
    key->columns = unpack_indexes(fields_array(&fields), schema, &key->column_count);
    struct fields names = fields_array(&fields);
    if (key->column_count == 0)
        *fields.ok = false;
    key->parent_columns = (const char **)arena_new(arena, key->column_count, sizeof(char *));
    for (size_t i = 0; i < key->column_count; i++)
        key->parent_columns[i] = fields_text(&names, arena);
    key->on_delete = (enum key_action)fields_unsigned(&fields, KEY_ACTION_SET_NULL);
    key->on_update = (enum key_action)fields_unsigned(&fields, KEY_ACTION_SET_NULL);
}

static void pack_presentation(msgpack_packer *packer, const struct presentation *shown)
{
    msgpack_pack_array(packer, 6);
    pack_text(packer, shown->target.db);
    pack_text(packer, shown->target.table);
    msgpack_pack_uint64(packer, shown->mode);
    msgpack_pack_uint64(packer, shown->lower);
    msgpack_pack_uint64(packer, shown->committed_at);
    msgpack_pack_array(packer, shown->withheld_count);
    for (size_t i = 0; i < shown->withheld_count; i++)
        pack_text(packer, shown->withheld[i]);
}

static void unpack_presentation(struct fields fields, struct arena *arena,
                                struct presentation *shown)
{
    shown->target.db = fields_optional_text(&fields, arena);
    shown->target.table = fields_optional_text(&fields, arena);
    if (shown->target.db && !shown->target.table)
        *fields.ok = false;
    shown->mode = (enum table_mode)fields_unsigned(&fields, MODE_HISTORY);
    shown->lower = fields_unsigned(&fields, 1);
    shown->committed_at = fields_unsigned(&fields, 1);
    struct fields names = fields_array(&fields);
    shown->withheld_count = names.left;
    shown->withheld = (const char **)arena_new(arena, names.left, sizeof(char *));
    for (size_t i = 0; i < shown->withheld_count; i++)
        shown->withheld[i] = fields_text(&names, arena);
}

void schema_pack(const struct schema *schema, struct buffer *out)
{
    msgpack_packer packer = pack_into(out);
    msgpack_pack_array(&packer, 17);
    pack_text(&packer, schema->name.db);
    pack_text(&packer, schema->name.table);
    msgpack_pack_array(&packer, schema->column_count);
    for (size_t i = 0; i < schema->column_count; i++)
        pack_column(&packer, &schema->columns[i]);
    pack_indexes(&packer, schema->key, schema->key_count);
    msgpack_pack_array(&packer, schema->foreign_key_count);
    for (size_t i = 0; i < schema->foreign_key_count; i++)
        pack_foreign_key(&packer, &schema->foreign_keys[i]);
    pack_text(&packer, schema->key_name);
    pack_text(&packer, schema->collation);
    pack_text(&packer, schema->engine);
    msgpack_pack_uint64(&packer, schema->hidden_columns);
    msgpack_pack_array(&packer, schema->ancestor_count);
    for (size_t i = 0; i < schema->ancestor_count; i++)
        schema_pack(schema->ancestors[i], out);
    pack_presentation(&packer, &schema->presentation);
    pack_span(&packer, schema->lineage);
    msgpack_pack_uint64(&packer, schema->filter);
    pack_span(&packer, schema->source_notes);
    pack_text(&packer, schema->database);
    msgpack_pack_uint64(&packer, schema->partitioned);
    msgpack_pack_array(&packer, schema->origin != NULL);
    if (schema->origin)
        schema_pack(schema->origin, out);
}

static void unpack_schema(struct fields fields, struct schema *schema)
{
    struct arena *arena = &schema->arena;
    schema->name.db = fields_text(&fields, arena);
    schema->name.table = fields_text(&fields, arena);
    struct fields columns = fields_array(&fields);
    if (columns.left > SCHEMA_MAX_COLUMNS) {
        *fields.ok = false;
        return;
    }
    schema->column_count = columns.left;
    schema->columns = arena_new(arena, columns.left, sizeof *schema->columns);
    for (size_t i = 0; i < schema->column_count; i++)
        unpack_column(fields_array(&columns), arena, &schema->columns[i]);
    schema->key = unpack_indexes(fields_array(&fields), schema, &schema->key_count);
    struct fields keys = fields_array(&fields);
    schema->foreign_key_count = keys.left;
    schema->foreign_keys = arena_new(arena, keys.left, sizeof *schema->foreign_keys);
    for (size_t i = 0; i < schema->foreign_key_count; i++)
        unpack_foreign_key(fields_array(&keys), schema, &schema->foreign_keys[i]);
    schema->key_name = fields_optional_text(&fields, arena);
    schema->collation = fields_optional_text(&fields, arena);
    schema->engine = fields_optional_text(&fields, arena);
    schema->hidden_columns = fields_unsigned(&fields, SCHEMA_MAX_COLUMNS);
    struct fields ancestors = fields_array(&fields);
    schema->ancestors = (struct schema **)arena_new(arena, ancestors.left, sizeof(struct schema *));
    while (ancestors.left && *fields.ok) {
        struct schema *ancestor = schema_new((struct table_name){0});
        schema->ancestors[schema->ancestor_count++] = ancestor;
        unpack_schema(fields_array(&ancestors), ancestor);
    }
    unpack_presentation(fields_array(&fields), arena, &schema->presentation);
    schema->lineage = unpack_bytes(&fields, arena);
    schema->filter = fields_unsigned(&fields, UINT64_MAX);
    schema->source_notes = unpack_bytes(&fields, arena);
    schema->database = fields_optional_text(&fields, arena);
    schema->partitioned = fields_unsigned(&fields, 1);
    struct fields origin = fields_array(&fields);
    if (origin.left && *fields.ok) {
        schema->origin = schema_new((struct table_name){0});
        unpack_schema(fields_array(&origin), schema->origin);
    }
}

struct schema *schema_unpack(struct span bytes, struct error *err)
{
    msgpack_zone *zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    struct cursor in = {bytes.bytes, bytes.size};
    struct schema *schema = schema_new((struct table_name){0});
    bool ok = false;
    unpack_schema(fields_open(&in, zone, &ok), schema);
    msgpack_zone_free(zone);
    if (ok && in.left == 0)
        return schema;
    schema_release(schema);
    error_set(err, ERROR_DATA, "a stored table definition is damaged");
    return NULL;
}
