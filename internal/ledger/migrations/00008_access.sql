-- +goose Up

-- The API tokens, browser sessions and sign-in links that are in force.
CREATE TABLE credentials (
    id         TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    hash       BLOB NOT NULL UNIQUE,
    holder     BLOB NOT NULL, -- sealed under the secret
    parent     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

-- The names of those whom the log knows by an id.
CREATE TABLE actors (
    id   TEXT PRIMARY KEY,
    name BLOB NOT NULL -- sealed under the secret
) STRICT;

-- The calls that came with an idempotency key, for a day.
CREATE TABLE calls (
    id         BLOB PRIMARY KEY, -- a keyed hash of the caller and the key
    content    BLOB NOT NULL,    -- a keyed hash of the call
    started_at INTEGER NOT NULL,
    answer     BLOB              -- sealed under the secret; NULL until there is one
) STRICT;

CREATE INDEX calls_by_age ON calls (started_at);

-- The tokens of identifiers that were given for a request in hand, and are not suppressed.
CREATE TABLE unsuppressed (
    token   BLOB NOT NULL,
    request INTEGER NOT NULL REFERENCES requests,
    PRIMARY KEY (request, token)
) STRICT, WITHOUT ROWID;

CREATE INDEX unsuppressed_by_token ON unsuppressed (token);

-- Earlier requests are under a token of one zero byte, which every search for a person includes.
INSERT INTO unsuppressed SELECT x'00', number FROM requests WHERE sealing_key IS NOT NULL;
