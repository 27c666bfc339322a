-- A generated column whose input has a name beyond ASCII costs no copy when a cascade sets another.
CREATE TABLE app.parent (id INT PRIMARY KEY);
CREATE TABLE app.child (id INT PRIMARY KEY, parent_id INT, `numéro` INT, twice INT AS (`numéro` * 2),
  FOREIGN KEY (parent_id) REFERENCES app.parent (id) ON UPDATE CASCADE);
INSERT INTO app.parent VALUES (1);
INSERT INTO app.child (id, parent_id, `numéro`) VALUES (1, 1, 21);
-- @sync
UPDATE app.parent SET id = 2;
