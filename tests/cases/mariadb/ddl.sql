-- DDL that means something else on MariaDB, or that only it has.
-- flavour: mariadb
-- copies: allowed
CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(20), u UUID, six INET6);
INSERT INTO t VALUES (1, '::0:1', UUID(), '::1');
-- @sync
ALTER TABLE t ADD j JSON;
CREATE TABLE made (id INT PRIMARY KEY, j JSON, c TEXT COMPRESSED, l TEXT UNIQUE);
-- @sync
ALTER TABLE t ADD n UUID NOT NULL, ADD d INET6 DEFAULT '0:0::A';
-- @sync
ALTER TABLE t MODIFY v INET6;
-- @sync
ALTER TABLE t MODIFY six VARBINARY(16), MODIFY u CHAR(36);
-- @sync
SET binlog_alter_two_phase = ON;
ALTER TABLE t ADD COLUMN IF NOT EXISTS k INT DEFAULT 4, ADD UNIQUE (j);
INSERT INTO t (id, n, j) VALUES (2, UUID(), '{"b": 1,  "a": 2}');
INSERT INTO made VALUES (1, '[ ]', REPEAT('c', 500), 'l');
-- @sync
CREATE OR REPLACE TABLE made (id INT PRIMARY KEY) SELECT 5 id;
