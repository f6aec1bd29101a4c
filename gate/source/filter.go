package source

// Standing is the filters of standing queries. A gate drops a dataset's rows of which one is true.
type Standing struct {
	// Filters are oldest first.
	Filters []Filter
	// Spared has the tokens of those who are under a hold, whose rows no filter drops.
	Spared []Token
}

// Filter is one standing filter.
type Filter struct {
	// ID never stands for another definition.
	ID, Dataset string
	// Definition is as the ledger gives it. It has the filter's literals, so it is as secret as they are.
	Definition []byte
}

// Token stands for an identifier of a kind.
type Token struct {
	Kind  string
	Token [32]byte
}
