package ledger

import (
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// tree is the log's Merkle tree, as one transaction sees it.
type tree struct {
	tx           *Tx
	size, signed int64
	hashes       map[int64]tlog.Hash // by stored index
}

// Head returns the size and root hash of the log.
func (tx *Tx) Head() (tlog.Tree, error) {
	t, err := tx.openTree()
	if err != nil {
		return tlog.Tree{}, err
	}
	return t.head()
}

// openTree checks the log against its signature first, or the next one would vouch for a forgery.
func (tx *Tx) openTree() (*tree, error) {
	if tx.tree != nil {
		return tx.tree, nil
	}
	size, err := value[int64](tx, "SELECT coalesce(max(position) + 1, 0) FROM log")
	if err != nil {
		return nil, err
	}
	t := &tree{tx: tx, size: size, signed: size, hashes: map[int64]tlog.Hash{}}
	head, err := t.head()
	if err != nil {
		return nil, err
	}
	checkpoint, err := tx.setting("checkpoint")
	if err != nil {
		return nil, err
	}
	if checkpoint != "" || size > 0 {
		signed, err := note.Open([]byte(checkpoint), note.VerifierList(tx.ledger.Secrets.Verifier))
		if err != nil || signed.Text != checkpointText(head) {
			return nil, damagedf("its log is not the one that was last signed")
		}
	}
	tx.tree = t
	return t, nil
}

func (tx *Tx) signLog() error {
	if tx.tree == nil || tx.tree.size == tx.tree.signed {
		return nil
	}
	head, err := tx.tree.head()
	if err != nil {
		return err
	}
	checkpoint, err := note.Sign(&note.Note{Text: checkpointText(head)}, tx.ledger.Secrets.Signer)
	if err != nil {
		return err
	}
	tx.signed = true
	return tx.set("checkpoint", string(checkpoint))
}

func (t *tree) head() (tlog.Tree, error) {
	root, err := tlog.TreeHash(t.size, t)
	return tlog.Tree{N: t.size, Hash: root}, err
}

// remember caches the hashes of the entry at a position, and returns them as they are stored.
func (t *tree) remember(position int64, hashes []tlog.Hash) (packed []byte) {
	for i, hash := range hashes {
		t.hashes[tlog.StoredHashIndex(0, position)+int64(i)] = hash
		packed = append(packed, hash[:]...)
	}
	return packed
}

// ReadHashes implements tlog.HashReader.
func (t *tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		if _, known := t.hashes[index]; !known {
			// A node is stored with the last entry under it.
			level, n := tlog.SplitStoredHashIndex(index)
			position := (n+1)<<level - 1
			packed, err := value[[]byte](t.tx, "SELECT hashes FROM log WHERE position = ?", position)
			if err != nil {
				return nil, err
			}
			if len(packed) < (level+1)*tlog.HashSize {
				return nil, damagedf("log entry %d is missing or was changed", position)
			}
			t.hashes[index] = tlog.Hash(packed[level*tlog.HashSize:])
		}
		hashes[i] = t.hashes[index]
	}
	return hashes, nil
}
