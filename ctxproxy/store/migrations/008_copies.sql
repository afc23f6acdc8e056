CREATE TABLE copies (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    path TEXT NOT NULL,
    size INTEGER NOT NULL,
    head TEXT,
    tip TEXT,
    after INTEGER NOT NULL,
    stubs TEXT NOT NULL,
    answers TEXT NOT NULL,
    notes TEXT NOT NULL
);
CREATE INDEX idx_copies_session ON copies (session);
