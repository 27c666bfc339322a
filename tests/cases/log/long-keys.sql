-- Keys that a btree entry cannot hold. The digests keep them from being compressed to fit.
SET group_concat_max_len = 100000;
CREATE TABLE digits (d INT PRIMARY KEY);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE prefix (k TEXT, b BIT(3), v INT, body TEXT, PRIMARY KEY (k(20), b));
INSERT INTO prefix SELECT GROUP_CONCAT(SHA2(CONCAT(a.d, b.d, c.d), 512)), 1, a.d, 'keep' FROM digits a, digits b, digits c GROUP BY a.d;
CREATE TABLE wide (k VARBINARY(3072) PRIMARY KEY, v INT, w INT);
INSERT INTO wide VALUES (CONCAT(RANDOM_BYTES(1024), RANDOM_BYTES(1024), RANDOM_BYTES(1024)), 1, 1), ('', 2, 2);
-- @sync
INSERT INTO prefix SELECT k, 2, v + 10, body FROM prefix;
UPDATE prefix SET body = 'new' WHERE v < 3;
UPDATE prefix SET k = CONCAT(k, 'beyond the prefix') WHERE v = 4;
DELETE FROM prefix WHERE v IN (5, 16);
UPDATE wide SET k = REVERSE(k), v = v + 1;
-- @sync
DELETE FROM wide WHERE k <> '';
