#include "postgres/source/catalog/table.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/mem.h"
#include "model/pack.h"

static void pack_hashes(msgpack_packer *packer, const uint64_t *hashes, size_t count)
{
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count; i++)
        msgpack_pack_uint64(packer, hashes[i]);
}

static uint64_t *unpack_hashes(struct fields fields, struct arena *arena, size_t *count)
{
    *count = fields.left;
    uint64_t *hashes = arena_new(arena, *count, sizeof *hashes);
    for (size_t i = 0; i < *count; i++)
        hashes[i] = fields_unsigned(&fields, UINT64_MAX);
    return hashes;
}

static void pack_column(msgpack_packer *packer, const struct pgs_column *column)
{
    msgpack_pack_array(packer, 11);
    msgpack_pack_int32(packer, column->attnum);
    msgpack_pack_uint32(packer, column->type_oid);
    msgpack_pack_int32(packer, column->typmod);
    msgpack_pack_uint32(packer, column->base_oid);
    pack_text(packer, column->type_sql);
    pack_text(packer, column->collation_sql);
    msgpack_pack_uint8(packer, column->logged);
    msgpack_pack_uint8(packer, column->is_virtual);
    msgpack_pack_uint32(packer, column->default_oid);
    pack_hashes(packer, column->traits, column->trait_count);
    pack_hashes(packer, column->labels, column->label_count);
}

static uint32_t unpack_u32(struct fields *fields)
{
    return (uint32_t)fields_unsigned(fields, UINT32_MAX);
}

static void unpack_column(struct fields fields, struct arena *arena, struct pgs_column *column)
{
    column->attnum = (int32_t)fields_signed(&fields);
    column->type_oid = unpack_u32(&fields);
    column->typmod = (int32_t)fields_signed(&fields);
    column->base_oid = unpack_u32(&fields);
    column->type_sql = fields_text(&fields, arena);
    column->collation_sql = fields_optional_text(&fields, arena);
    column->logged = fields_unsigned(&fields, 1);
    column->is_virtual = fields_unsigned(&fields, 1);
    column->default_oid = unpack_u32(&fields);
    column->traits = unpack_hashes(fields_array(&fields), arena, &column->trait_count);
    column->labels = unpack_hashes(fields_array(&fields), arena, &column->label_count);
}

static void pack_leaf(msgpack_packer *packer, const struct pgs_leaf *leaf, size_t column_count)
{
    msgpack_pack_array(packer, 9);
    msgpack_pack_uint32(packer, leaf->oid);
    pack_text(packer, leaf->name.db);
    pack_text(packer, leaf->name.table);
    msgpack_pack_uint32(packer, leaf->filenode);
    msgpack_pack_uint32(packer, leaf->attached);
    msgpack_pack_uint32(packer, leaf->membership);
    msgpack_pack_uint8(packer, leaf->listed);
    msgpack_pack_uint32(packer, leaf->toast_oid);
    msgpack_pack_array(packer, column_count);
    for (size_t i = 0; i < column_count; i++) {
        msgpack_pack_array(packer, 3);
        msgpack_pack_int32(packer, leaf->columns[i].attnum);
        msgpack_pack_uint32(packer, leaf->columns[i].version);
        msgpack_pack_uint8(packer, leaf->columns[i].has_missing);
    }
}

static void unpack_leaf(struct fields fields, struct arena *arena, size_t column_count,
                        struct pgs_leaf *leaf)
{
    leaf->oid = unpack_u32(&fields);
    leaf->name.db = fields_text(&fields, arena);
    leaf->name.table = fields_text(&fields, arena);
    leaf->filenode = unpack_u32(&fields);
    leaf->attached = unpack_u32(&fields);
    leaf->membership = unpack_u32(&fields);
    leaf->listed = fields_unsigned(&fields, 1);
    leaf->toast_oid = unpack_u32(&fields);
    struct fields columns = fields_array(&fields);
    leaf->columns = arena_new(arena, column_count, sizeof *leaf->columns);
    for (size_t i = 0; i < column_count; i++) {
        struct fields column = fields_array(&columns);
        leaf->columns[i].attnum = (int32_t)fields_signed(&column);
        leaf->columns[i].version = unpack_u32(&column);
        leaf->columns[i].has_missing = fields_unsigned(&column, 1);
    }
}

void pgs_table_seal(struct pgs_table *table)
{
    struct schema *schema = table->schema;
    struct buffer notes = {0};
    msgpack_packer packer = pack_into(&notes);
    msgpack_pack_array(&packer, 7);
    msgpack_pack_uint32(&packer, table->oid);
    msgpack_pack_uint8(&packer, table->partitioned);
    msgpack_pack_uint8(&packer, table->by_leaf);
    msgpack_pack_uint32(&packer, table->key_oid);
    msgpack_pack_int32(&packer, table->last_attnum);
    msgpack_pack_array(&packer, schema->column_count);
    for (size_t i = 0; i < schema->column_count; i++)
        pack_column(&packer, &table->columns[i]);
    msgpack_pack_array(&packer, table->leaf_count);
    for (size_t i = 0; i < table->leaf_count; i++)
        pack_leaf(&packer, &table->leaves[i], schema->column_count);
    schema->source_notes =
        (struct span){arena_copy(&schema->arena, notes.bytes, notes.size), notes.size};
    buffer_free(&notes);
}

static void unpack_table(struct fields fields, struct pgs_table *table)
{
    size_t column_count = table->schema->column_count;
    table->oid = unpack_u32(&fields);
    table->partitioned = fields_unsigned(&fields, 1);
    table->by_leaf = fields_unsigned(&fields, 1);
    table->key_oid = unpack_u32(&fields);
    table->last_attnum = (int32_t)fields_signed(&fields);
    struct fields columns = fields_array(&fields);
    if (columns.left != column_count)
        *fields.ok = false;
    table->columns = arena_new(&table->arena, column_count, sizeof *table->columns);
    for (size_t i = 0; i < column_count; i++)
        unpack_column(fields_array(&columns), &table->arena, &table->columns[i]);
    struct fields leaves = fields_array(&fields);
    table->leaf_count = leaves.left;
    table->leaves = arena_new(&table->arena, leaves.left, sizeof *table->leaves);
    for (size_t i = 0; i < table->leaf_count && *fields.ok; i++)
        unpack_leaf(fields_array(&leaves), &table->arena, column_count, &table->leaves[i]);
}

struct pgs_table *pgs_table_from_schema(struct schema *schema, struct error *err)
{
    struct pgs_table *table = mem_new(1, sizeof *table);
    table->schema = schema_hold(schema);
    msgpack_zone *zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    struct cursor in = {schema->source_notes.bytes, schema->source_notes.size};
    bool ok = false;
    if (in.left)
        unpack_table(fields_open(&in, zone, &ok), table);
    msgpack_zone_free(zone);
    if (ok && in.left == 0)
        return table;
    error_set(err, ERROR_STALE, "the stored definition of %s.%s is not a PostgreSQL table's",
              schema->name.db, schema->name.table);
    pgs_table_free(table);
    return NULL;
}

void pgs_table_free(struct pgs_table *table)
{
    if (!table)
        return;
    schema_release(table->schema);
    arena_free(&table->arena);
    free(table);
}

static int compare_oid(const void *key, const void *member)
{
    uint32_t a = *(const uint32_t *)key;
    uint32_t b = ((const struct pgs_leaf *)member)->oid;
    return (a > b) - (a < b);
}

const struct pgs_leaf *pgs_table_leaf(const struct pgs_table *table, uint32_t oid)
{
    if (!table->leaf_count)
        return NULL;
    return bsearch(&oid, table->leaves, table->leaf_count, sizeof *table->leaves, compare_oid);
}

static bool is_sound(const struct pgs_table *table, const struct pgs_flaw *flaw, const char *verb,
                     struct error *err)
{
    if (flaw->kind == PGS_FLAW_NONE)
        return true;
    struct table_name name = table->schema->name;
    error_set(err, ERROR_TABLE, "cannot %s %s.%s", verb, name.db, name.table);
    error_detail(err, "%s", flaw->reason);
    err->denied = flaw->kind == PGS_FLAW_SELECT || flaw->kind == PGS_FLAW_ROW_SECURITY;
    if (!flaw->fix)
        return error_hint(err, "Add it to exclude_tables.");
    return error_hint(err, "Run at the source: %s", flaw->fix);
}

bool pgs_table_followable(const struct pgs_table *table, struct error *err)
{
    return is_sound(table, &table->unfollowable, "capture", err);
}

bool pgs_table_readable(const struct pgs_table *table, struct error *err)
{
    return is_sound(table, &table->unreadable, "read", err) &&
           is_sound(table, &table->veiled, "read", err);
}

bool pgs_column_reads_alike(const struct pgs_column *from, const struct pgs_column *to)
{
    size_t at = 0;
    for (size_t i = 0; i < from->trait_count; i++) {
        while (at < to->trait_count && to->traits[at] < from->traits[i])
            at++;
        if (at == to->trait_count || to->traits[at] != from->traits[i])
            return false;
    }
    return true;
}

/* How many digits any value has before the point, or 0 if it is no integer. */
static uint32_t integer_digits(enum type type)
{
    return type == TYPE_INT16 ? 5 : type == TYPE_INT32 ? 10 : type == TYPE_INT64 ? 19 : 0;
}

static bool holds_digits(const struct column *to, uint32_t whole, uint32_t scale)
{
    return to->type == TYPE_DECIMAL &&
           (!to->precision || (to->scale >= scale && to->precision - to->scale >= whole));
}

bool pgs_widens(const struct column *from, const struct column *to)
{
    uint32_t digits = integer_digits(from->type);
    if (digits)
        return integer_digits(to->type) >= digits || holds_digits(to, digits, 0);
    if (from->type != to->type)
        return from->type == TYPE_FLOAT && to->type == TYPE_DOUBLE;
    switch (from->type) {
    case TYPE_DECIMAL:
        return from->precision ? holds_digits(to, from->precision - from->scale, from->scale)
                               : !to->precision;
    case TYPE_TEXT:
        return !to->length || (from->length && to->length >= from->length);
    case TYPE_NATIVE:
        return strcmp(from->native_type, to->native_type) == 0;
    default:
        return to->scale >= from->scale;
    }
}

uint64_t pgs_label_hash(struct span label)
{
    return XXH3_64bits(label.bytes, label.size);
}

void pgs_add_table_name(struct buffer *sql, struct table_name name)
{
    buffer_add_quoted(sql, name.db, '"');
    buffer_add_byte(sql, '.');
    buffer_add_quoted(sql, name.table, '"');
}

void pgs_add_lock(struct buffer *sql, const struct pgs_table *table, const char *mode)
{
    buffer_add_text(sql, table->partitioned ? "LOCK TABLE " : "LOCK TABLE ONLY ");
    pgs_add_table_name(sql, table->schema->name);
    buffer_printf(sql, " IN %s MODE", mode);
}
