-- The types that only MariaDB has, and the hidden column of a long UNIQUE.
-- flavour: mariadb
CREATE TABLE addresses (id UUID PRIMARY KEY, y YEAR, n INT UNSIGNED, four INET4, six INET6, t CHAR(3) CHARSET latin1);
CREATE TABLE packed (id INT PRIMARY KEY, a VARCHAR(255) COMPRESSED CHARSET latin1, b VARCHAR(254) COMPRESSED CHARSET latin1, c TEXT COMPRESSED, d LONGBLOB COMPRESSED, e VARBINARY(900) COMPRESSED, j JSON);
CREATE TABLE hashed (id INT PRIMARY KEY, a TEXT, b BLOB, c INT, UNIQUE (a), UNIQUE (b, c));
CREATE TABLE hashed_key (a TEXT NOT NULL, v INT, UNIQUE (a));
CREATE SEQUENCE counter NOCACHE;
INSERT INTO hashed_key VALUES ('copied', 1);
-- @sync
INSERT INTO addresses (id, four, six) VALUES
  ('00000000-0000-0000-0000-000000000000', '0.0.0.0', '::'),
  ('11223344-5566-1788-99aa-bbccddeeff00', '10.0.0.0', '::1.2.0.0'),
  ('11223344-5566-7788-99aa-bbccddee2020', '255.32.32.32', '::ffff:0.0.0.0'),
  ('ffffffff-ffff-ffff-ffff-ffffffffffff', NULL, NULL);
-- Every pattern of zero words.
INSERT INTO addresses SELECT UUID(), 2000, 4000000000, NULL, CONCAT_WS(':', HEX(seq & 1), HEX(seq & 2), HEX(seq & 4), HEX(seq & 8), HEX(seq & 16), IF(seq & 32, f, 0), HEX(seq & 64), HEX(seq & 128)), 'é'
  FROM seq_0_to_255, (SELECT 'ffff' f UNION SELECT 'a0') sixth;
UPDATE addresses SET id = UUID(), four = '1.2.3.4' WHERE four = '10.0.0.0';
DELETE FROM addresses WHERE four = '0.0.0.0';
INSERT INTO packed VALUES (1, '', '', '', '', '', '{"b": 1.0,  "a": []}'), (2, 'é', 'x', 'short', x'00', x'80', 'null'), (3, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO packed VALUES (4, REPEAT('é', 255), REPEAT('y', 254), REPEAT('😀', 9000), REPEAT(x'00ff', 400000), REPEAT(x'01', 900), '[]');
SET column_compression_zlib_wrap = ON;
INSERT INTO packed SELECT 5, a, b, CONCAT(c, '!'), d, e, j FROM packed WHERE id = 4;
INSERT INTO hashed VALUES (NEXTVAL(counter), 'a', 'b', 1), (NEXTVAL(counter), NULL, NULL, NULL);
UPDATE hashed SET a = REPEAT('z', 5000) WHERE id = 1;
INSERT INTO hashed_key VALUES ('streamed', 2);
UPDATE hashed_key SET v = v + 1;
-- @sync
-- @expect SELECT j FROM app.packed WHERE id = 1 => {"b": 1.0,  "a": []}
