-- +goose Up

-- A job is some of a plan's tasks, for as long as they are with the workers.
CREATE TABLE jobs (
    id          TEXT PRIMARY KEY,
    dataset     TEXT NOT NULL,
    build       TEXT NOT NULL,
    map_digest  TEXT NOT NULL,
    wanted      INTEGER NOT NULL,
    sealing_key BLOB NOT NULL, -- of its work, and its outcomes
    sealed      BLOB NOT NULL
) STRICT;

CREATE TABLE job_outcomes (
    job      TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    task     INTEGER NOT NULL,
    finality INTEGER NOT NULL,
    sealed   BLOB NOT NULL,
    PRIMARY KEY (job, task)
) STRICT;

-- A claim outlasts its job if its worker has neither finished nor been found dead.
CREATE TABLE claims (
    id          TEXT PRIMARY KEY,
    dataset     TEXT NOT NULL,
    worker      TEXT NOT NULL,
    sealing_key BLOB,
    upload      BLOB -- sealed
) STRICT;
