-- copies: allowed
-- In statement format, DDL on a temporary table is logged under the name that it hides.
CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT);
INSERT INTO t VALUES (1, 2, 3);
-- @sync
SET binlog_format = 'STATEMENT';
CREATE TEMPORARY TABLE t (id INT PRIMARY KEY, a INT, b INT);
-- @sync
TRUNCATE t;
-- @sync
ALTER TABLE t MODIFY b INT AFTER id;
-- @sync
DROP TABLE t;
SET binlog_format = 'ROW';
INSERT INTO t VALUES (4, 5, 6);
