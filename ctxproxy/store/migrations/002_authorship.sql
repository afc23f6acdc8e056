ALTER TABLE span_owners ADD evidence TEXT;
ALTER TABLE running ADD stretches TEXT;
ALTER TABLE running ADD proxy TEXT;
ALTER TABLE running ADD is_job INTEGER;
-- The first release also listed its migrations in a table.
DROP TABLE IF EXISTS _sqlite_migrations;
