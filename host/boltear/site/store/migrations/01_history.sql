-- The store, format 1. Columns named *_utc are seconds since 1970; *_ms count from the start of a boot.
-- A record's time lies from earliest_utc (-Inf if nothing bounds it) to latest_utc. Equal means known.

CREATE TABLE nodes (
    id TEXT PRIMARY KEY,            -- of the hardware
    name TEXT NOT NULL,
    port TEXT NOT NULL,             -- this and the next five: as at the last contact
    label TEXT,
    state TEXT NOT NULL,
    faults TEXT NOT NULL,           -- a JSON list
    ongoing_s REAL,                 -- how long an event that had not ended had lasted
    contact_utc REAL NOT NULL,
    monitored INTEGER NOT NULL DEFAULT 0,
    visit_faults TEXT NOT NULL DEFAULT '[]',  -- `faults` when a visit was last completed
    last_visit TEXT                 -- JSON: where the next visit's coverage starts
);

-- Every name that each node has had.
CREATE TABLE names (name TEXT NOT NULL, node TEXT NOT NULL REFERENCES nodes, PRIMARY KEY (name, node));

-- Every label that a node has listened for.
CREATE TABLE labels (label TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE logs (
    id INTEGER PRIMARY KEY,
    node TEXT NOT NULL REFERENCES nodes,
    epoch TEXT NOT NULL,            -- a wiped node starts a new log
    steady INTEGER NOT NULL,        -- 0 for an emulator, whose uptime may outrun the calendar
    episode TEXT,                   -- JSON: what the alarm rule remembers
    faults_told TEXT NOT NULL DEFAULT '{}',  -- JSON: for each fault, [boot, uptime_ms] of its last alert
    UNIQUE (node, epoch)
);

CREATE TABLE cursors (
    log INTEGER NOT NULL REFERENCES logs,
    stream TEXT NOT NULL,
    stored INTEGER NOT NULL DEFAULT 0,   -- the next record to read from the node
    settled INTEGER NOT NULL DEFAULT 0,  -- the next to be dated, judged and reported
    PRIMARY KEY (log, stream)
) WITHOUT ROWID;

CREATE TABLE missing (
    log INTEGER NOT NULL REFERENCES logs,
    stream TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (log, stream, first)
) WITHOUT ROWID;

CREATE TABLE boots (
    log INTEGER NOT NULL REFERENCES logs,
    boot INTEGER NOT NULL,
    length_ms INTEGER NOT NULL,     -- at least
    PRIMARY KEY (log, boot)
) WITHOUT ROWID;

CREATE TABLE anchors (
    log INTEGER NOT NULL REFERENCES logs,
    boot INTEGER NOT NULL,
    uptime_ms INTEGER NOT NULL,
    read_utc REAL NOT NULL,         -- what a host's clock read then
    PRIMARY KEY (log, boot, uptime_ms)
) WITHOUT ROWID;

CREATE TABLE events (
    log INTEGER NOT NULL REFERENCES logs,
    seq INTEGER NOT NULL,
    name TEXT NOT NULL,             -- the node's when this was stored: it may since have moved
    boot INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    start_s REAL NOT NULL,          -- in the sound heard since the boot began listening
    end_s REAL NOT NULL,
    label TEXT NOT NULL,
    confidence REAL NOT NULL,
    model TEXT NOT NULL,
    cut_short INTEGER NOT NULL,
    earliest_utc REAL NOT NULL,     -- of its start
    latest_utc REAL NOT NULL,
    ended_by_utc REAL NOT NULL,
    PRIMARY KEY (log, seq)
) WITHOUT ROWID;

-- They hold every column that a filter tests, so a query reads only the rows that it returns.
CREATE INDEX events_by_time ON events (ended_by_utc, log, seq, earliest_utc, name, label);
CREATE INDEX wide_events ON events (ended_by_utc, log, seq, earliest_utc, name, label)
    WHERE ended_by_utc - earliest_utc > 86400;

CREATE TABLE summaries (
    log INTEGER NOT NULL REFERENCES logs,
    boot INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    listened_s REAL NOT NULL,
    idle_s REAL NOT NULL,
    paused_s REAL NOT NULL,
    dropped_s REAL NOT NULL,
    deaf_s REAL NOT NULL,
    target_s REAL NOT NULL,
    events INTEGER NOT NULL,
    level_dbfs REAL,
    clipped_samples INTEGER NOT NULL,
    faults TEXT NOT NULL,           -- a JSON list
    earliest_utc REAL NOT NULL,     -- of its start
    latest_utc REAL NOT NULL,
    dated INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (log, boot, start_ms)
) WITHOUT ROWID;

CREATE INDEX undated_summaries ON summaries (log) WHERE NOT dated;

CREATE TABLE notes (
    log INTEGER NOT NULL REFERENCES logs,
    seq INTEGER NOT NULL,
    boot INTEGER NOT NULL,
    uptime_ms INTEGER NOT NULL,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,
    earliest_utc REAL NOT NULL,
    latest_utc REAL NOT NULL,
    PRIMARY KEY (log, seq)
) WITHOUT ROWID;

-- Also the outbox. The rowid is the order in which they were raised.
CREATE TABLE alerts (
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    node TEXT REFERENCES nodes,     -- NULL for a port at which no node has ever answered
    earliest_utc REAL NOT NULL,
    latest_utc REAL NOT NULL,
    message TEXT NOT NULL,
    details TEXT NOT NULL,          -- a JSON object
    sent_utc REAL
);

CREATE INDEX outbox ON alerts (sent_utc) WHERE sent_utc IS NULL;

-- Nodes, or ports that never had one, whose silence has been alerted and has not ended.
CREATE TABLE silences (subject TEXT PRIMARY KEY, since_utc REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE gateway (id TEXT NOT NULL);

INSERT INTO gateway VALUES (lower(hex(randomblob(6))));
