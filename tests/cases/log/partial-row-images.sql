-- flavour: mysql
-- One session can log less than the full row. An absent column is unchanged, and costs no copy.
CREATE TABLE t (id INT PRIMARY KEY, n INT DEFAULT 6, body TEXT, b BIT(3) DEFAULT 5, j JSON);
INSERT INTO t (id, n, body, j) VALUES (1, 0, 'one', '1'), (2, 0, 'two', '2'), (3, 0, 'three', '3'), (4, 0, 'four', '4'), (5, 0, 'five', '5');
CREATE TABLE derived (id INT PRIMARY KEY, n INT, body TEXT, v INT AS (n + 1) VIRTUAL, s TEXT AS (CONCAT(body, n)) STORED, w TEXT AS (CONCAT(body, v)) VIRTUAL, l INT AS (LENGTH(body)) VIRTUAL, at DATETIME(6) DEFAULT NOW(6) ON UPDATE NOW(6), day TEXT AS (CONCAT(at)) VIRTUAL);
INSERT INTO derived (id, n, body) VALUES (1, 1, 'x');
CREATE TABLE heap (n INT, m INT);
INSERT INTO heap VALUES (1, 1), (1, 1);
CREATE TABLE hashed (k VARCHAR(700) PRIMARY KEY, n INT, body TEXT);
INSERT INTO hashed VALUES ('a', 1, 'keep');
-- @sync
SET binlog_row_image = 'NOBLOB';
UPDATE t SET n = 1;
UPDATE derived SET n = 2;
-- @sync
SET binlog_row_image = 'MINIMAL';
UPDATE derived SET n = 3;
UPDATE heap SET n = 2 LIMIT 1;
UPDATE hashed SET n = 2;
UPDATE hashed SET k = 'b';
BEGIN;
UPDATE t SET n = 2;
UPDATE t SET body = NULL WHERE id = 1;
UPDATE t SET id = id + 1 ORDER BY id DESC;
UPDATE t SET b = 1 WHERE id = 3;
INSERT INTO t VALUES (1, 1, 'new', 1, '0');
UPDATE t SET n = 7 WHERE id = 1;
UPDATE t SET id = 9 WHERE id = 1;
UPDATE t SET n = 8 WHERE id IN (4, 9);
DELETE FROM t WHERE id = 4;
UPDATE t SET id = 4 WHERE id = 5;
COMMIT;
-- @sync
REPLACE INTO t (id) VALUES (3);
INSERT INTO t (id) VALUES (4) ON DUPLICATE KEY UPDATE n = n + 1;
UPDATE derived SET body = 'longer';
DELETE FROM heap LIMIT 1;
