package ledger

import "crypto/cipher"

// seal encrypts what is to last as long as the ledger, and binds it to its place there.
func (tx *Tx) seal(plain []byte, place string) []byte {
	return tx.ledger.Secrets.wrapper.Seal(nil, nil, plain, []byte(place))
}

func (tx *Tx) unseal(sealed []byte, place, what string) ([]byte, error) {
	plain, err := tx.ledger.Secrets.wrapper.Open(nil, nil, sealed, []byte(place))
	if err != nil {
		return nil, damagedf("%s was changed", what)
	}
	return plain, nil
}

// newRowKey returns a row's own key, as its sealing_key has it.
func (tx *Tx) newRowKey(id string) []byte {
	return tx.ledger.Secrets.wrapper.Seal(nil, nil, randomBytes(secretBytes), []byte(id))
}

func (tx *Tx) sealerOf(id string, sealingKey []byte) (cipher.AEAD, error) {
	key, err := tx.ledger.Secrets.wrapper.Open(nil, nil, sealingKey, []byte(id))
	if err != nil {
		return nil, damagedf("the key of %s was changed", id)
	}
	return newSealer(key)
}

func (tx *Tx) sealUnder(id string, sealingKey, content []byte) ([]byte, error) {
	sealer, err := tx.sealerOf(id, sealingKey)
	if err != nil {
		return nil, err
	}
	return sealer.Seal(nil, nil, content, nil), nil
}

func (tx *Tx) openUnder(id string, sealingKey, sealed []byte) ([]byte, error) {
	sealer, err := tx.sealerOf(id, sealingKey)
	if err != nil {
		return nil, err
	}
	return sealer.Open(nil, nil, sealed, nil)
}
