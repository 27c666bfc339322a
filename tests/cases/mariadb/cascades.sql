-- A key may refer to a virtual column, whose changes do not cascade.
-- flavour: mariadb
-- tables: app.child
-- compare: app.child
-- copies: allowed
CREATE TABLE parent (id INT PRIMARY KEY, n INT, code INT AS (n * 2) VIRTUAL, KEY (code));
CREATE TABLE child (id INT PRIMARY KEY, code INT,
  FOREIGN KEY (code) REFERENCES parent (code) ON UPDATE CASCADE);
INSERT INTO parent (id, n) VALUES (1, 1), (2, 2);
INSERT INTO child VALUES (1, 2), (2, 4);
-- @sync
UPDATE parent SET n = 5 WHERE id = 1;
-- @sync
SET binlog_row_image = MINIMAL;
UPDATE parent SET n = 6 WHERE id = 2;
