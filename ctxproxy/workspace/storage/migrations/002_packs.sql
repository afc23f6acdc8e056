-- Each old blob becomes a pack of one, where it lies: no content is copied.
ALTER TABLE blobs RENAME TO packs;
ALTER TABLE packs RENAME COLUMN digest TO name;
CREATE TABLE blobs (
    digest BLOB PRIMARY KEY, pack BLOB NOT NULL, start INTEGER NOT NULL, stop INTEGER, depth INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO blobs SELECT name, name, 0, NULL, 0 FROM packs ORDER BY name;

-- The packs that hold bytes of no blob, until garbage collection has rewritten them.
CREATE TABLE stale_packs (name BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER blob_deleted AFTER DELETE ON blobs BEGIN
    INSERT OR IGNORE INTO stale_packs VALUES (old.pack);
END;

-- Its rows are no longer compressed. The next snapshot fills it again.
DELETE FROM stat_cache;
