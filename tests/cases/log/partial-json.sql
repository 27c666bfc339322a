-- needs: 8.0
CREATE TABLE t (id INT PRIMARY KEY, n INT, other JSON, j JSON, a INT AS (JSON_LENGTH(j)) VIRTUAL);
INSERT INTO t (id, n, other, j) VALUES (1, 0, '[1]', JSON_OBJECT('a', 1, 'b', 2, 'x y', JSON_ARRAY(1, 2, 3), 'pad', REPEAT('p', 900)));
CREATE TABLE heap (j JSON);
INSERT INTO heap SELECT j FROM t UNION ALL SELECT j FROM t;
-- @sync
SET binlog_row_value_options = 'PARTIAL_JSON';
UPDATE t SET n = 1, j = JSON_REMOVE(JSON_REPLACE(j, '$.a', 9), '$.b', '$."x y"[1]');
-- @sync
UPDATE t SET j = JSON_SET(j, '$.new', JSON_OBJECT('k', 1.50), '$.new.é', NULL, '$."x y"[7]', 'end', '$."x y"[last]', 1e0);
UPDATE t SET j = JSON_REPLACE(j, '$.a[0]', 'wrapped', '$[0].new[last].k', 2), other = JSON_SET(other, '$[0]', 2);
UPDATE t SET j = JSON_SET(j, '$.a[1]', 'now an array', '$.missing.too', 1);
UPDATE t SET id = 2, j = JSON_REPLACE(j, '$.nothing', 1);
UPDATE heap SET j = JSON_SET(j, '$.a', 5) LIMIT 1;
UPDATE heap SET j = JSON_SET(j, '$.aa', 5, '$.b', 6);
-- @sync
UPDATE t SET j = JSON_REMOVE(j, '$.new[0].k', '$."x y"[last-1]');
DELETE FROM heap LIMIT 1;
