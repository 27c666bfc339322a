-- Composite and text keys, self-references, a cycle, and a parent that is not captured.
-- tables: app.c*
CREATE TABLE p (name VARCHAR(20), day DATE, mood ENUM('?', 'b'), PRIMARY KEY (name, day));
CREATE TABLE c (name VARCHAR(20), day DATE, n INT, PRIMARY KEY (name, day, n),
  FOREIGN KEY (name, day) REFERENCES p (name, day) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE c2 (id INT PRIMARY KEY, name VARCHAR(20), day DATE, n INT,
  FOREIGN KEY (name, day, n) REFERENCES c (name, day, n) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE ctree (id INT PRIMARY KEY, up INT,
  FOREIGN KEY (up) REFERENCES ctree (id) ON DELETE CASCADE);
CREATE TABLE cstaff (id INT PRIMARY KEY, boss INT, mentor INT,
  FOREIGN KEY (boss) REFERENCES cstaff (id) ON DELETE SET NULL,
  FOREIGN KEY (mentor) REFERENCES cstaff (id) ON DELETE SET NULL);
CREATE TABLE chen (id INT PRIMARY KEY, egg INT);
CREATE TABLE cegg (id INT PRIMARY KEY, hen INT,
  FOREIGN KEY (hen) REFERENCES chen (id) ON DELETE CASCADE);
INSERT INTO p VALUES ('a', '2020-01-01', 1), ('a', '2020-01-02', 1), ('b''\\', '2020-01-01', 1);
INSERT INTO c SELECT name, day, 1 FROM p;
INSERT INTO c2 SELECT DAY(day) * 10 + LENGTH(name), name, day, n FROM c;
INSERT INTO cstaff VALUES (1, NULL, NULL), (2, 1, 1), (3, 2, 2), (4, 3, 1), (5, NULL, 4), (6, 5, 6),
  (7, 7, NULL), (8, NULL, 7), (9, 8, 8), (10, 9, 8);
INSERT INTO ctree SELECT id, boss FROM cstaff ORDER BY id;
INSERT INTO chen VALUES (1, NULL), (2, 1), (3, 2), (4, NULL);
INSERT INTO cegg VALUES (1, 1), (2, 2), (3, 3), (4, 4);
ALTER TABLE chen ADD FOREIGN KEY (egg) REFERENCES cegg (id) ON DELETE CASCADE;
-- @sync
UPDATE p SET name = 'A' WHERE day = '2020-01-02';
UPDATE p SET day = '2021-01-01' WHERE name LIKE 'b%';
DELETE FROM p WHERE name = 'a' AND day = '2020-01-01';
DELETE FROM ctree WHERE id IN (1, 3, 7);
DELETE FROM ctree WHERE id IN (6, 9);
DELETE FROM cstaff WHERE id IN (1, 2, 6, 7, 8);
DELETE FROM chen WHERE id = 1;
