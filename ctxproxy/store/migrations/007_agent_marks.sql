CREATE TABLE agent_marks (
    step TEXT NOT NULL,
    name TEXT NOT NULL,
    time REAL NOT NULL,
    snapshot TEXT,
    PRIMARY KEY (step, name)
);
