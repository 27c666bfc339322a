-- copies: allowed
-- tables: app.t
-- The statement names only a table of another database; its trigger writes the captured one.
CREATE TABLE t (id INT PRIMARY KEY);
CREATE DATABASE other;
CREATE TABLE other.u (id INT PRIMARY KEY);
CREATE TRIGGER other.feeds AFTER INSERT ON other.u FOR EACH ROW INSERT INTO app.t VALUES (NEW.id);
-- @sync
SET binlog_format = 'STATEMENT';
USE other;
INSERT INTO u VALUES (1);
