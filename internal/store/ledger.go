package store

// LedgerSchema is where a PostgreSQL database has expunge's own ledger, which is never taken for data.
const LedgerSchema = "expunge_ledger"
