package ledger

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/blob/local"
	"github.com/expunge-dev/expunge/internal/match"
)

// The files in the secrets folder.
const (
	TokenSecretFile = "token.secret"
	SigningKeyFile  = "signing.key"
)

const (
	secretBytes = 32
	keyName     = "expunge"
)

// Secrets are kept apart from the ledger, so that a copy of the ledger gives nobody away.
type Secrets struct {
	Token  match.Secret
	Signer note.Signer
	// PublicKey checks certificates and the log.
	PublicKey string

	Verifier note.Verifier
	wrapper  cipher.AEAD // seals the requests' keys
}

// pinSecrets loads the secrets, and makes sure that they are the ones that this ledger has always
// used: with another token secret, everybody who was erased would pass as a stranger.
func (tx *Tx) pinSecrets(dir string) (*Secrets, error) {
	pinnedToken, err := tx.setting("token_secret_fingerprint")
	if err != nil {
		return nil, err
	}
	pinnedKey, err := tx.setting("public_key")
	if err != nil {
		return nil, err
	}
	fresh := pinnedToken == "" && pinnedKey == ""
	token, err := loadSecret(tx.ctx, filepath.Join(dir, TokenSecretFile), fresh)
	if err != nil {
		return nil, err
	}
	seed, err := loadSecret(tx.ctx, filepath.Join(dir, SigningKeyFile), fresh)
	if err != nil {
		return nil, err
	}
	secrets, err := newSecrets(token, seed)
	if err != nil {
		return nil, err
	}
	fingerprint := hex.EncodeToString(derive(token, "fingerprint"))
	wrong := func(file string) error {
		return &Mismatch{filepath.Join(dir, file) + " is not the one that this ledger was made with; restore it from your backup"}
	}
	switch {
	case fresh:
		return secrets, errors.Join(tx.set("token_secret_fingerprint", fingerprint), tx.set("public_key", secrets.PublicKey))
	case fingerprint != pinnedToken:
		return nil, wrong(TokenSecretFile)
	case secrets.PublicKey != pinnedKey:
		return nil, wrong(SigningKeyFile)
	default:
		return secrets, nil
	}
}

// loadSecret reads 32 bytes in hexadecimal. For a new ledger it makes them if they are missing.
func loadSecret(ctx context.Context, file string, create bool) ([]byte, error) {
	text, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) && create:
		secret := randomBytes(secretBytes)
		return secret, writeSecret(ctx, file, hex.EncodeToString(secret)+"\n")
	case errors.Is(err, fs.ErrNotExist):
		return nil, &Mismatch{file + " is missing, and the ledger cannot be used without it; restore it from your backup"}
	case err != nil:
		return nil, err
	}
	secret, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(secret) != secretBytes {
		return nil, &Mismatch{fmt.Sprintf("%s is not %d hexadecimal digits; restore it from your backup", file, 2*secretBytes)}
	}
	return secret, nil
}

func writeSecret(ctx context.Context, file, text string) error {
	if err := makePrivateFolder(filepath.Dir(file)); err != nil {
		return err
	}
	if _, err := (local.Disk{Private: true}).Create(ctx, file, blob.Bytes([]byte(text))); err != nil {
		return fmt.Errorf("cannot write %s: %w", file, err)
	}
	return nil
}

func newSecrets(token, seed []byte) (*Secrets, error) {
	public, err := note.NewEd25519VerifierKey(keyName, ed25519.NewKeyFromSeed(seed).Public().(ed25519.PublicKey))
	if err != nil {
		return nil, err
	}
	verifier, err := note.NewVerifier(public)
	if err != nil {
		return nil, err
	}
	const algorithmEd25519 = 1
	private := base64.StdEncoding.EncodeToString(append([]byte{algorithmEd25519}, seed...))
	signer, err := note.NewSigner(fmt.Sprintf("PRIVATE+KEY+%s+%08x+%s", keyName, verifier.KeyHash(), private))
	if err != nil {
		return nil, err
	}
	wrapper, err := newSealer(derive(token, "request keys"))
	return &Secrets{Token: token, Signer: signer, PublicKey: public, Verifier: verifier, wrapper: wrapper}, err
}

func derive(secret []byte, purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, secret, nil, "expunge "+purpose, secretBytes) // fails only for a longer key
	return key
}

func newSealer(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

// Keyed returns a hash that only the holder of the token secret can make.
func (s *Secrets) Keyed(purpose string, content []byte) []byte {
	mac := hmac.New(sha256.New, derive(s.Token, purpose))
	mac.Write(content)
	return mac.Sum(nil)
}
