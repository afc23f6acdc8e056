CREATE TABLE contents (
    id INTEGER PRIMARY KEY, digest BLOB, previous INTEGER, links TEXT, data BLOB
);
CREATE UNIQUE INDEX idx_contents_digest ON contents (digest);

CREATE TABLE nodes (
    seq INTEGER PRIMARY KEY, id TEXT, kind TEXT, session TEXT, workspace TEXT, time REAL, parent TEXT, turn INTEGER,
    step INTEGER, text TEXT, origin TEXT, graft TEXT, agent TEXT, client TEXT, conversation TEXT, turn_hint TEXT,
    chain TEXT, count INTEGER, sent_parent TEXT, tail TEXT, said TEXT, outcome TEXT
);
CREATE UNIQUE INDEX idx_nodes_id ON nodes (id);
CREATE INDEX idx_nodes_chain ON nodes (chain);
CREATE INDEX idx_nodes_sent_parent ON nodes (sent_parent);
CREATE INDEX idx_nodes_conversation ON nodes (conversation);
CREATE INDEX idx_nodes_session_kind ON nodes (session, kind);
CREATE INDEX idx_nodes_workspace ON nodes (workspace);
CREATE INDEX idx_nodes_origin ON nodes (origin);

CREATE TABLE frames (
    id TEXT PRIMARY KEY, dialect TEXT, model TEXT, method TEXT, url TEXT, headers TEXT, proxy TEXT, had_key INTEGER,
    setup TEXT, sealed TEXT, spliced INTEGER, relocated INTEGER, sent INTEGER, sent_whole INTEGER, upstream INTEGER,
    upstream_whole INTEGER, response INTEGER, response_id TEXT, status INTEGER, error TEXT, ended REAL,
    input_tokens INTEGER, cache_read_tokens INTEGER, cache_write_tokens INTEGER, output_tokens INTEGER,
    context_tokens INTEGER, has_thinking INTEGER, tool_calls TEXT, snapshot TEXT, no_snapshot TEXT, mark INTEGER,
    git_head TEXT
);
CREATE INDEX idx_frames_response_id ON frames (response_id);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY, workspace TEXT, agent TEXT, dialect TEXT, created REAL, updated REAL, name TEXT, model TEXT,
    client TEXT, conversation TEXT, head TEXT, tip TEXT, forked_from TEXT, base TEXT, fork TEXT, ruled INTEGER,
    unsigned_through INTEGER, command TEXT, cwd TEXT
);
CREATE INDEX idx_sessions_workspace_updated ON sessions (workspace, updated);
CREATE INDEX idx_sessions_updated ON sessions (updated);

CREATE TABLE operations (
    seq INTEGER PRIMARY KEY, id TEXT, kind TEXT, session TEXT, time REAL, description TEXT, after INTEGER,
    mark INTEGER, moves INTEGER, tip TEXT, source TEXT, target TEXT, undoes TEXT, undone INTEGER, details TEXT
);
CREATE UNIQUE INDEX idx_operations_id ON operations (id);
CREATE INDEX idx_operations_session_after ON operations (session, after);

CREATE TABLE substitutions (
    id INTEGER PRIMARY KEY, session TEXT, operation TEXT, owner TEXT, key TEXT, text TEXT
);
CREATE INDEX idx_substitutions_session ON substitutions (session);

CREATE TABLE counters (
    name TEXT PRIMARY KEY, value INTEGER
);

CREATE TABLE workspaces (
    path TEXT PRIMARY KEY, tree TEXT, seen REAL
);

CREATE TABLE spans (
    seq INTEGER PRIMARY KEY, workspace TEXT, before TEXT, after TEXT, time REAL, operation TEXT, session TEXT,
    tag TEXT
);
CREATE INDEX idx_spans_workspace ON spans (workspace);
CREATE INDEX idx_spans_tag ON spans (tag);

CREATE TABLE span_owners (
    span INTEGER, frame TEXT, step TEXT, session TEXT, doubt TEXT, PRIMARY KEY (span, frame)
);
CREATE INDEX idx_span_owners_step ON span_owners (step);

CREATE TABLE running (
    frame TEXT PRIMARY KEY, step TEXT, session TEXT, workspace TEXT, client TEXT, since REAL
);
CREATE INDEX idx_running_workspace ON running (workspace);

CREATE TABLE outputs (
    step TEXT, key TEXT, kind TEXT, tool TEXT, target TEXT, subject TEXT, digest TEXT, estimate INTEGER,
    tokens INTEGER, measured INTEGER, PRIMARY KEY (step, key)
);

CREATE TABLE marks (
    workspace TEXT, name TEXT, time REAL, snapshot TEXT, mark INTEGER, git_head TEXT, session TEXT, node TEXT,
    PRIMARY KEY (workspace, name)
);

CREATE TABLE alerts (
    seq INTEGER PRIMARY KEY, key TEXT, time REAL, kind TEXT, workspace TEXT, session TEXT, node TEXT, message TEXT
);
CREATE UNIQUE INDEX idx_alerts_key ON alerts (key);
CREATE INDEX idx_alerts_workspace ON alerts (workspace);

CREATE TABLE summaries (
    first_step TEXT, last_step TEXT, known INTEGER, files TEXT, PRIMARY KEY (first_step, last_step)
);

CREATE TABLE key_holders (
    session TEXT, host TEXT, proxy TEXT, PRIMARY KEY (session, host, proxy)
);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY, proxy TEXT, state TEXT, request TEXT, result TEXT
);
CREATE INDEX idx_jobs_proxy_state ON jobs (proxy, state);
