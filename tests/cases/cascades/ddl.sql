-- Parents, captured or not, are moved about; keys and tables come later. No table is copied again.
-- tables: app.c*
CREATE TABLE p (id INT PRIMARY KEY, v INT);
CREATE TABLE q (id INT PRIMARY KEY);
CREATE TABLE c (id INT PRIMARY KEY, p INT, q INT,
  FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);
CREATE TABLE cleaf (id INT PRIMARY KEY, c INT);
CREATE TABLE ctree (id INT PRIMARY KEY, up INT,
  FOREIGN KEY (up) REFERENCES ctree (id) ON DELETE CASCADE);
SET foreign_key_checks = 0;
CREATE TABLE corphan (id INT PRIMARY KEY, u INT,
  FOREIGN KEY (u) REFERENCES unborn (id) ON DELETE CASCADE);
INSERT INTO corphan VALUES (1, 1), (2, 2);
SET foreign_key_checks = 1;
INSERT INTO p (id) VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9);
UPDATE p SET v = 10 - id;
INSERT INTO q SELECT id FROM p;
INSERT INTO c SELECT id, id, id FROM p;
INSERT INTO cleaf SELECT id, id FROM p;
INSERT INTO ctree VALUES (1, NULL), (2, 1), (3, 2);
-- @sync
ALTER TABLE cleaf ADD CONSTRAINT later FOREIGN KEY (c) REFERENCES c (id) ON DELETE SET NULL;
DELETE FROM p WHERE id = 1;
ALTER TABLE p MODIFY v INT FIRST;
DELETE FROM p WHERE id = 2;
ALTER TABLE p CHANGE id pid INT NOT NULL;
RENAME TABLE p TO tmp, q TO p, tmp TO q;
DELETE FROM q WHERE pid = 3;
DELETE FROM p WHERE id = 3;
ALTER TABLE c ADD FOREIGN KEY (q) REFERENCES p (id) ON UPDATE CASCADE ON DELETE CASCADE;
DELETE FROM p WHERE id = 4;
UPDATE p SET id = 50 WHERE id = 5;
RENAME TABLE c TO cmiddle, ctree TO cforest;
ALTER TABLE cforest CHANGE id node INT NOT NULL;
DELETE FROM cforest WHERE node = 2;
DELETE FROM p WHERE id = 6;
CREATE TABLE unborn (pad TEXT, id INT PRIMARY KEY);
INSERT INTO unborn (id) VALUES (1), (2);
DELETE FROM unborn WHERE id = 1;
-- @sync
-- @kill
ALTER TABLE q MODIFY v TINYINT;
DELETE FROM q WHERE pid = 7;
CREATE TABLE cnew (id INT PRIMARY KEY, c INT,
  FOREIGN KEY (c) REFERENCES cmiddle (id) ON DELETE CASCADE);
INSERT INTO cnew VALUES (8, 8), (9, 9);
-- @sync
DELETE FROM q WHERE pid = 8;
SET foreign_key_checks = 0;
DROP TABLE unborn;
CREATE TABLE reborn (id INT PRIMARY KEY);
RENAME TABLE reborn TO unborn;
SET foreign_key_checks = 1;
INSERT INTO unborn VALUES (2);
DELETE FROM unborn;
