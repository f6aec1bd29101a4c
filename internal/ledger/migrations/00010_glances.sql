-- +goose Up

-- Each request at a glance, so that a large ledger can be paged and counted. It is all derived, and proves nothing.
CREATE TABLE glances (
    request  INTEGER PRIMARY KEY,
    state    TEXT NOT NULL,
    place    INTEGER NOT NULL, -- in the queue
    since    INTEGER NOT NULL, -- 0 once it has ended
    stale_at INTEGER NOT NULL, -- 1 if the request has changed, 0 if time alone will not change it
    due      INTEGER NOT NULL,
    queued   INTEGER NOT NULL,
    worrying INTEGER NOT NULL,
    removed  INTEGER NOT NULL,
    figures  TEXT NOT NULL -- JSON: what it has added to figures
) STRICT;

INSERT INTO glances
SELECT number,
    CASE WHEN status IN ('submitted', 'open') THEN 'queued' WHEN superseded_at != 0 THEN 'superseded' ELSE status END,
    CASE WHEN status IN ('submitted', 'open') THEN deadline ELSE 3000000000000000 - ended_at END,
    CASE WHEN status IN ('submitted', 'open') THEN received_at ELSE 0 END,
    0, 0, 0, 0, 0, '[]'
FROM requests;

CREATE INDEX glances_by_place ON glances (place, request);
CREATE INDEX glances_by_state ON glances (state, place, request);
CREATE INDEX glances_by_age ON glances (state, since) WHERE since != 0;
CREATE INDEX glances_to_renew ON glances (stale_at) WHERE stale_at != 0;
CREATE INDEX glances_due ON glances (queued) WHERE due = 1;
CREATE INDEX glances_queued ON glances (request) WHERE queued = 1;
CREATE INDEX glances_worrying ON glances (request) WHERE worrying = 1;
CREATE INDEX requests_by_case ON requests (reference);

-- Running sums, for charts and metrics.
CREATE TABLE figures (
    series TEXT NOT NULL,
    moment INTEGER NOT NULL,
    label  TEXT NOT NULL,
    things INTEGER NOT NULL,
    amount INTEGER NOT NULL,
    most   INTEGER NOT NULL,
    PRIMARY KEY (series, moment, label)
) STRICT, WITHOUT ROWID;

-- The requests that came by OpenDSR.
CREATE TABLE orders (
    id          BLOB PRIMARY KEY, -- a keyed hash of the controller and its id for the request
    content     BLOB NOT NULL,    -- a keyed hash of whom it names
    request     TEXT NOT NULL,
    received_at INTEGER NOT NULL
) STRICT;

CREATE INDEX orders_by_request ON orders (request);

-- Where an order's changes of status are still to be sent.
CREATE TABLE callbacks (
    id       BLOB PRIMARY KEY,
    order_id BLOB NOT NULL REFERENCES orders,
    request  TEXT NOT NULL,
    target   BLOB NOT NULL, -- sealed under the secret
    told     TEXT NOT NULL,
    due_at   INTEGER NOT NULL, -- 0 until the request changes
    failures INTEGER NOT NULL
) STRICT;

CREATE INDEX callbacks_by_request ON callbacks (request);
CREATE INDEX callbacks_due ON callbacks (due_at) WHERE due_at != 0;
