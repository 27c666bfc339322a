-- copies: allowed
-- The catalog shows these labels with a question mark, and no row holds one at first.
CREATE TABLE t (id INT PRIMARY KEY, e ENUM('a', '😀', 'why?', '😁') COLLATE utf8mb4_bin NOT NULL);
-- @sync
INSERT INTO t VALUES (1, '😁'), (2, 'why?');
-- @sync
ALTER TABLE t MODIFY e ENUM('a', '😀', 'why?', '😁', '🎉') COLLATE utf8mb4_bin NOT NULL;
INSERT INTO t VALUES (3, '🎉'), (4, '😀');
