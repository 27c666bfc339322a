/* One statement, so that its parts agree. They read the catalog's tables, as the functions that
 * walk partitions would lock them and ignore the snapshot. Each OFFSET 0 makes its subquery an
 * index lookup, so that the cost does not grow with the number of tables. */
#include "postgres/source/catalog/description.h"

#include <inttypes.h>

#include "base/mem.h"

/* Only version 18 has pubgencols. A publication that tailrace has yet to make will use it. */
static const char SUBJECT[] =
    "WITH RECURSIVE t AS MATERIALIZED ("
    "  SELECT c.oid, relkind, relnatts, relowner, relnamespace, nspname, relname"
    "  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    "  WHERE relkind IN ('r', 'p', 'f') AND c.oid = coalesce(nullif($2, 0)::oid,"
    "   (SELECT oid FROM pg_class WHERE relname = $4::name"
    "    AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $3::name)))),"
    " pub AS MATERIALIZED ("
    "  SELECT oid, xmin::text::int8 AS version, puballtables,"
    "   pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot AS whole,"
    "   coalesce(to_jsonb(p) ->> 'pubgencols' = 's', false) AS generates"
    "  FROM pg_publication p WHERE pubname = $1::name),"
    " col AS MATERIALIZED ("
    "  SELECT attrelid, attnum, attname, atttypid, atttypmod, attcollation, attgenerated,"
    "   attnotnull AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid"
    "    AND contype = 'n' AND NOT convalidated AND conkey[1] = attnum) AS required"
    "  FROM pg_attribute WHERE attrelid = (SELECT oid FROM t) AND attnum > 0"
    "  AND NOT attisdropped),";

/* A relation is published if any on its path is. Both `attached` and `membership` are sums, so that
 * they change if a table above it was detached, or the publication's options were, for a while.
 * SET SCHEMA leaves its mark in pg_depend. */
static const char TREE[] =
    " above (oid) AS (SELECT oid FROM t UNION ALL"
    "  SELECT (SELECT inhparent FROM pg_inherits WHERE inhrelid = above.oid) FROM above"
    "  WHERE (SELECT relispartition FROM pg_class WHERE oid = above.oid)),"
    " below (oid, attached, path) AS (SELECT oid, 0::int8, ARRAY(SELECT oid FROM above) FROM t"
    "  UNION ALL SELECT inhrelid, attached + version, path || inhrelid FROM below, LATERAL ("
    "   SELECT inhrelid, xmin::text::int8 AS version FROM pg_inherits"
    "   WHERE (SELECT relkind = 'p' FROM pg_class WHERE oid = below.oid)"
    "   AND inhparent = below.oid AND NOT inhdetachpending OFFSET 0) AS i),"
    " tree AS MATERIALIZED (SELECT oid, attached, (SELECT 1 + (version + least("
    "   CASE WHEN puballtables THEN pub.oid END,"
    "   (SELECT min(oid) FROM pg_publication_rel WHERE prrelid = ANY (path) AND prpubid = pub.oid),"
    "   (SELECT min((s.oid::int8 + d.xmin::text::int8) % 4294967296)::oid"
    "    FROM pg_publication_namespace s JOIN pg_depend d ON refobjid = pnnspid"
    "    WHERE refclassid = 'pg_namespace'::regclass AND classid = 'pg_class'::regclass"
    "    AND objid = ANY (path) AND pnpubid = pub.oid)"
    "  )::int8) % 4294967295 FROM pub) AS membership FROM below),";

/* `peeled` looks through domains, and through one array. `reached` has every type that a column's
 * text depends on. A generated column that the log leaves out depends on its functions too. */
static const char TYPES[] =
    " peeled (attnum, depth, oid, typmod, is_array) AS ("
    "  SELECT attnum, 0, atttypid, atttypmod, false FROM col"
    "  UNION ALL SELECT attnum, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,"
    "   CASE typmod WHEN -1 THEN typtypmod ELSE typmod END, is_array OR typtype <> 'd'"
    "  FROM peeled JOIN pg_type y USING (oid) WHERE typtype = 'd'"
    "  OR NOT is_array AND y.oid = (SELECT typarray FROM pg_type WHERE oid = y.typelem)),"
    " reached (attnum, oid) AS (SELECT attnum, atttypid FROM col WHERE atttypid >= 16384"
    "  UNION SELECT r.attnum, part FROM reached r JOIN pg_type y USING (oid), LATERAL ("
    "   VALUES (typbasetype), (typelem)"
    "   UNION ALL SELECT rngsubtype FROM pg_range WHERE y.oid IN (rngtypid, rngmultitypid)"
    "   UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid"
    "  ) AS parts (part) WHERE part >= 16384),"
    " trait AS MATERIALIZED (SELECT r.attnum, hashtextextended(words, 0) AS hash"
    "  FROM reached r JOIN pg_type y USING (oid), LATERAL ("
    /* With its xmin, a label that was renamed and renamed back is another. */
    "   SELECT concat_ws(' ', e.oid, e.xmin, enumlabel) FROM pg_enum e WHERE enumtypid = y.oid"
    "   UNION ALL SELECT string_agg(concat_ws(' ', attrelid, a.attnum, atttypid), ' '"
    "    ORDER BY a.attnum) FROM pg_attribute a WHERE attrelid = typrelid AND a.attnum > 0"
    "  ) AS traits (words) WHERE words IS NOT NULL"
    "  UNION ALL SELECT attnum, hashtextextended(concat(f.oid, ' ', f.xmin), 0)"
    "  FROM col JOIN pg_attrdef a ON adrelid = attrelid AND adnum = attnum"
    "  JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = a.oid"
    "  JOIN pg_proc f ON refclassid = 'pg_proc'::regclass AND refobjid = f.oid"
    "  WHERE attgenerated <> '' AND NOT coalesce((SELECT generates FROM pub),"
    "   current_setting('server_version_num')::int >= 180000)),";

static const char COLUMNS[] =
    " columns AS (SELECT c.attnum, attname AS name, required, attgenerated::text AS generated,"
    "  atttypid::int8 AS type_oid, atttypmod AS typmod,"
    "  format_type(atttypid, atttypmod) AS type_sql, base.*, element.*,"
    "  (SELECT format('%I.%I', nspname, collname) FROM pg_collation o"
    "   JOIN pg_namespace n ON n.oid = collnamespace WHERE o.oid = attcollation) AS collation_sql,"
    "  d.oid::int8 AS default_oid,"
    "  CASE WHEN attgenerated <> '' THEN pg_get_expr(adbin, adrelid) END AS expression,"
    "  ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = element_oid::oid ORDER BY oid)"
    "   AS labels,"
    "  ARRAY(SELECT CASE WHEN age(xmin) >= 0 THEN xmin::text::int8 END FROM pg_enum"
    "   WHERE enumtypid = element_oid::oid ORDER BY oid) AS label_versions,"
    "  ARRAY(SELECT hash FROM trait WHERE attnum = c.attnum) AS traits"
    "  FROM col c LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum,"
    "  LATERAL (SELECT oid::int8 AS base_oid, typmod AS base_typmod,"
    "    (SELECT typname FROM pg_type WHERE oid = p.oid) AS base_name FROM peeled p"
    "   WHERE attnum = c.attnum AND NOT is_array ORDER BY depth DESC LIMIT 1) AS base,"
    "  LATERAL (SELECT oid::int8 AS element_oid, typmod AS element_typmod, is_array,"
    "    (SELECT typdelim = ',' FROM pg_type WHERE oid = p.oid) AS has_commas FROM peeled p"
    "   WHERE attnum = c.attnum ORDER BY depth DESC LIMIT 1) AS element),";

/* The indexes that could be a replica identity, with their columns as the table numbers them. */
static const char KEYS[] =
    " uniques AS NOT MATERIALIZED ("
    "  SELECT indrelid, indexrelid, indisprimary, indisreplident, ARRAY("
    "   SELECT (SELECT attnum FROM col WHERE attname ="
    "    (SELECT attname FROM pg_attribute WHERE attrelid = indrelid AND attnum = k.attnum))"
    "   FROM unnest(indkey::int2[]) WITH ORDINALITY AS k (attnum, place)"
    "   WHERE place <= indnkeyatts GROUP BY k.attnum ORDER BY min(place)) AS attnums"
    "  FROM pg_index WHERE indisunique"
    "  AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL),"
    " keys AS (SELECT indexrelid, indisprimary AS is_primary, indisreplident, attnums,"
    "  coalesce((SELECT min(oid) FROM pg_constraint WHERE conrelid = indrelid"
    "   AND conindid = indexrelid AND contype IN ('p', 'u')), indexrelid)::int8 AS oid,"
    "  (SELECT quote_ident(relname) FROM pg_class WHERE oid = indexrelid) AS name_sql"
    "  FROM uniques WHERE indrelid = (SELECT oid FROM t)"
    "  AND attnums <@ ARRAY(SELECT attnum FROM col WHERE required)),";

static const char LEAVES[] =
    " leaves AS (SELECT c.oid::int8, nspname AS schema, relname AS name,"
    "  format('%I.%I', nspname, relname) AS name_sql, relkind = 'f' AS is_foreign,"
    "  relpersistence <> 'p' AS is_unlogged, relfilenode::int8 AS filenode,"
    "  attached, membership,"
    "  pg_has_role(relowner, 'USAGE') AS owned, relreplident::text AS identity,"
    "  (SELECT attnums FROM uniques WHERE indrelid = c.oid AND CASE relreplident"
    "   WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END LIMIT 1) AS identity_attnums,"
    "  reltoastrelid::int8 AS toast_oid, c.xmin::text::int8 AS version,"
    "  EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = c.oid"
    "   AND prpubid = (SELECT oid FROM pub)) AS listed,"
    "  EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = c.oid"
    "   AND prpubid = (SELECT oid FROM pub) AND num_nulls(prqual, prattrs) < 2) AS is_filtered,"
    "  (SELECT json_agg(json_build_object('attnum', a.attnum, 'version', a.xmin::text::int8,"
    "    'missing', CASE WHEN atthasmissing THEN array_to_string(attmissingval, '') END)"
    "    ORDER BY col.attnum) FROM pg_attribute a JOIN col USING (attname)"
    "   WHERE a.attrelid = c.oid) AS columns"
    "  FROM tree, LATERAL (SELECT xmin, * FROM pg_class WHERE oid = tree.oid OFFSET 0) AS c,"
    "  LATERAL (SELECT nspname FROM pg_namespace WHERE oid = relnamespace OFFSET 0) AS n"
    "  WHERE relkind <> 'p')";

static const char DOCUMENT[] =
    " SELECT to_json(d)::text FROM (SELECT oid::int8, nspname AS schema, relname AS name,"
    "  quote_ident(nspname) AS schema_sql, format('%I.%I', nspname, relname) AS name_sql,"
    "  quote_ident(current_user) AS role_sql, $1::name AS publication,"
    "  current_database() AS database,"
    "  relkind = 'p' AS partitioned, relnatts AS last_attnum, is_18,"
    "  coalesce((SELECT generates FROM pub), is_18) AS logs_stored,"
    "  (SELECT NOT whole FROM pub) AS lacks_actions,"
    "  (SELECT membership FROM tree WHERE oid = t.oid) AS membership,"
    "  pg_has_role(relowner, 'USAGE') AS owned,"
    "  NOT has_schema_privilege(relnamespace, 'USAGE') AS lacks_usage,"
    "  NOT has_table_privilege(oid, 'SELECT') AS lacks_select,"
    "  row_security_active(oid) AS hides_rows,"
    "  (SELECT json_agg(c ORDER BY attnum) FROM columns c) AS columns,"
    "  (SELECT json_agg(k ORDER BY is_primary DESC, indisreplident DESC, indexrelid) FROM keys k)"
    "   AS keys,"
    "  (SELECT json_agg(l ORDER BY oid) FROM leaves l) AS leaves"
    "  FROM t, (SELECT current_setting('server_version_num')::int >= 180000) AS v (is_18)) AS d";

json_t *pgs_description_fetch(struct pg *pg, const char *publication, uint32_t oid,
                              struct table_name name, struct error *err)
{
    char *sql = mem_printf("%s%s%s%s%s%s%s", SUBJECT, TREE, TYPES, COLUMNS, KEYS, LEAVES, DOCUMENT);
    pg_send(pg, sql,
            PG_PARAMS(pg_text(publication), pg_int(oid), pg_text(name.db), pg_text(name.table)));
    free(sql);
    PGresult *rows = pg_fetch(pg, err);
    if (!rows)
        return NULL;
    json_t *description = PQntuples(rows) ? json_loads(pg_get_text(rows, 0, 0), 0, NULL) : NULL;
    if (PQntuples(rows) && !description)
        error_set(err, ERROR_DATA, "the source's description of a table is not JSON");
    else if (!description && oid)
        error_set(err, ERROR_MISSING, "table %" PRIu32 " does not exist", oid);
    else if (!description)
        error_set(err, ERROR_MISSING, "%s.%s does not exist", name.db, name.table);
    PQclear(rows);
    return description;
}
