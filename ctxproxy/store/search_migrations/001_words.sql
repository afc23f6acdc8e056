CREATE VIRTUAL TABLE words USING fts5(tokens, content='', detail=none, columnsize=0, tokenize=ascii);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
CREATE TABLE sections (id INTEGER PRIMARY KEY, session, frame, section, seq);
CREATE INDEX sections_by_session ON sections (session);
CREATE TABLE stamps (session PRIMARY KEY, stamp);
