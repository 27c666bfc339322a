-- copies: allowed
-- Partial images that do not say enough.
CREATE TABLE inserted (id INT PRIMARY KEY, n INT DEFAULT 6);
CREATE TABLE heap (n INT, body TEXT);
INSERT INTO heap VALUES (1, 'a'), (1, 'b');
CREATE TABLE replaced (id INT PRIMARY KEY, n INT, m INT DEFAULT 6);
INSERT INTO replaced VALUES (1, 1, 1);
CREATE TABLE derived (id INT PRIMARY KEY, n INT, v INT AS (n + 1) VIRTUAL);
INSERT INTO derived (id, n) VALUES (1, 1);
CREATE TABLE prefix (k TEXT, n INT, PRIMARY KEY (k(3)));
INSERT INTO prefix VALUES ('abcdef', 1);
-- @sync
SET binlog_row_image = 'NOBLOB';
UPDATE heap SET n = 2 WHERE body = 'b';
UPDATE prefix SET n = 2;
SET binlog_row_image = 'MINIMAL';
INSERT INTO inserted (id) VALUES (2);
REPLACE INTO replaced (id, n) VALUES (1, 2);
UPDATE derived SET n = 2;
UPDATE prefix SET n = 3;
