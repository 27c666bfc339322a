-- Each action through several levels and a diamond, by every kind of statement.
CREATE TABLE p (id INT PRIMARY KEY, code INT UNIQUE, grp INT, note TEXT, KEY (grp));
CREATE TABLE c (id INT PRIMARY KEY, p INT, twice INT AS (id * 2),
  FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE coded (id INT PRIMARY KEY, code INT UNIQUE,
  FOREIGN KEY (code) REFERENCES p (code) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE diamond (id INT PRIMARY KEY, c INT, p INT,
  FOREIGN KEY (c) REFERENCES c (id) ON DELETE CASCADE,
  FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE leaf (id INT PRIMARY KEY, d INT, code INT,
  FOREIGN KEY (code) REFERENCES coded (code) ON UPDATE SET NULL,
  FOREIGN KEY (d) REFERENCES diamond (id) ON DELETE SET NULL);
/*!80400 SET restrict_fk_on_non_standard_key = OFF */;
CREATE TABLE grouped (id INT PRIMARY KEY, grp INT,
  FOREIGN KEY (grp) REFERENCES p (grp) ON DELETE CASCADE);
INSERT INTO p (id) VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12);
UPDATE p SET code = id + 100, grp = id DIV 2;
INSERT INTO c (id, p) SELECT id + 20, id FROM p;
INSERT INTO coded SELECT id, code FROM p;
INSERT INTO diamond SELECT id, id + 20, IF(id % 2, id, 12) FROM p;
INSERT INTO leaf SELECT id, id, code FROM p;
INSERT INTO grouped SELECT id, grp FROM p;
-- @sync
INSERT INTO c (id, p) VALUES (50, 1);
DELETE FROM p WHERE id = 1;
INSERT INTO p (id) VALUES (1);
INSERT INTO c (id, p) VALUES (21, 1);
DELETE FROM p WHERE id = 2;
UPDATE p SET note = 'no cascade';
UPDATE p SET id = id + 1 WHERE id >= 10 ORDER BY id DESC;
UPDATE p SET code = NULL WHERE id = 3;
-- @sync
REPLACE INTO p VALUES (4, 104, 2, 'replaced');
REPLACE INTO p VALUES (40, 105, 2, 'replaced by its last unique key');
INSERT INTO p (id) VALUES (6) ON DUPLICATE KEY UPDATE id = 60, code = 600;
-- @kill
BEGIN;
SAVEPOINT s;
UPDATE p SET id = 70 WHERE id = 7;
ROLLBACK TO s;
DELETE p, leaf FROM p JOIN leaf ON leaf.id = p.id WHERE p.id = 8;
COMMIT;
SET foreign_key_checks = 0;
DELETE FROM p WHERE id = 9;
SET foreign_key_checks = 1;
XA START 'x';
DELETE FROM p WHERE id = 11;
XA END 'x';
XA PREPARE 'x';
-- @sync
XA COMMIT 'x';
-- MariaDB, where a partial image costs a copy, passes over this comment.
/*!50700 SET binlog_row_image = MINIMAL */;
UPDATE p SET note = 'still no cascade';
