package ledger

// After selects the first few requests that came after one, or from the start if its id is empty.
func (s Selection) After(id string, most int) Selection {
	return Selection{
		"number IN (SELECT number FROM requests WHERE " + s.where + " AND number > coalesce((SELECT number FROM requests WHERE id = ?), 0) ORDER BY number LIMIT ?)",
		append(s.args[:len(s.args):len(s.args)], id, most),
	}
}

// QueriesAfter selects the first few queries that came after one. Whatever is empty narrows nothing.
func QueriesAfter(id, dataset string, status QueryStatus, most int) QuerySelection {
	return QuerySelection{
		`number IN (SELECT number FROM queries WHERE ?2 IN ('', dataset) AND ?3 IN ('', status)
			AND number > coalesce((SELECT number FROM queries WHERE id = ?1), 0) ORDER BY number LIMIT ?4)`,
		[]any{id, dataset, string(status), most},
	}
}

// LatestQueries selects the last of a dataset's queries that came before one, or before now if there is no such query.
func LatestQueries(dataset, before string, most int) QuerySelection {
	return QuerySelection{`number IN (SELECT number FROM queries WHERE dataset = ?
		AND number < coalesce((SELECT number FROM queries WHERE id = ?), ?) ORDER BY number DESC LIMIT ?)`, []any{dataset, before, int64(1 << 62), most}}
}
