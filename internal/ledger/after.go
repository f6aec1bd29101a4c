package ledger

// After selects the first few requests that came after one, or from the start if its id is empty.
func (s Selection) After(id string, most int) Selection {
	return Selection{
		"number IN (SELECT number FROM requests WHERE " + s.where + " AND number > coalesce((SELECT number FROM requests WHERE id = ?), 0) ORDER BY number LIMIT ?)",
		append(s.args[:len(s.args):len(s.args)], id, most),
	}
}
