-- gtid: off
-- The MyISAM write makes the server log the rollbacks, which reach back into the spill file.
CREATE TABLE t (id INT PRIMARY KEY, b MEDIUMBLOB);
CREATE TABLE m (id INT PRIMARY KEY) ENGINE = MyISAM;
-- @sync
BEGIN;
INSERT INTO t VALUES (1, REPEAT('a', 3000000));
SAVEPOINT outer_one;
INSERT INTO t VALUES (2, REPEAT('b', 3000000));
SAVEPOINT `inner one`;
INSERT INTO t VALUES (3, REPEAT('c', 5000000));
INSERT INTO m VALUES (1);
ROLLBACK TO `INNER ONE`;
INSERT INTO t VALUES (4, 'd');
ROLLBACK TO outer_one;
INSERT INTO t VALUES (5, 'e');
COMMIT;
