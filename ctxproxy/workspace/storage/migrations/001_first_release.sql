CREATE TABLE blobs (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE manifests (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE stat_cache (root BLOB, path BLOB, manifest BLOB NOT NULL, data BLOB NOT NULL,
                         PRIMARY KEY (root, path));
CREATE TABLE pins (holder TEXT, digest BLOB, is_tree INTEGER NOT NULL, expires REAL NOT NULL,
                   PRIMARY KEY (holder, digest));
CREATE TABLE still_ignored (root BLOB, path BLOB, PRIMARY KEY (root, path));
CREATE TABLE journals (root BLOB PRIMARY KEY, tag TEXT NOT NULL, token TEXT NOT NULL, edits BLOB NOT NULL);
CREATE TABLE damage (digest BLOB NOT NULL);
