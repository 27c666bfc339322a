-- The events that only MariaDB logs.
-- flavour: mariadb
CREATE TABLE t (id INT PRIMARY KEY, v MEDIUMTEXT);
CREATE TABLE m (id INT PRIMARY KEY) ENGINE=Aria;
INSERT INTO t VALUES (1, 'a'), (2, 'a');
-- @sync
SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10;
INSERT INTO t VALUES (3, REPEAT('long', 50000)), (4, 'compressed rows');
UPDATE t SET v = CONCAT(v, '!');
DELETE FROM t WHERE id = 4;
CREATE TABLE made_by_a_compressed_query AS SELECT * FROM (SELECT 1 id) one LIMIT 0;
DROP TABLE made_by_a_compressed_query;
INSERT INTO m VALUES (1);
-- @sync
-- Other domains, and a GTID whose number falls.
SET gtid_domain_id = 7;
INSERT INTO t VALUES (5, 'domain 7');
SET gtid_domain_id = 4294967295, gtid_seq_no = 18446744073709551000;
INSERT INTO t VALUES (6, 'last domain');
SET gtid_domain_id = 0, server_id = 99, gtid_seq_no = 1;
INSERT INTO t VALUES (7, 'out of order');
-- @sync
XA START 'Zz', x'00ff', 12;
UPDATE t SET v = 'prepared' WHERE id = 1;
XA END 'Zz', x'00ff', 12;
XA PREPARE 'Zz', x'00ff', 12;
-- @sync
-- @kill
XA COMMIT 'Zz', x'00ff', 12;
-- An ALTER that is logged as it starts, and then rolls back.
SET binlog_alter_two_phase = ON;
BEGIN NOT ATOMIC DECLARE CONTINUE HANDLER FOR SQLEXCEPTION DO 0; ALTER TABLE t MODIFY v INT; END;
UPDATE t SET v = 'after' WHERE id = 2;
