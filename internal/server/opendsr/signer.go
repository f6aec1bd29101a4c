package opendsr

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
)

const minRSABits = 2048

type signer struct {
	key    crypto.Signer
	domain string
	// chain is made anew from the certificates, since their file may hold the key too.
	chain []byte
}

// keyFiles are read for each use, so that a renewed certificate needs no restart, and parsed when they change.
type keyFiles struct {
	sync.Mutex
	content []byte
	parsed  *signer
}

func (k *keyFiles) signer(settings *datamap.OpenDSR, domain string, log *slog.Logger) (*signer, error) {
	chain, first := os.ReadFile(settings.Certificate)
	key, second := os.ReadFile(settings.Key)
	k.Lock()
	defer k.Unlock()
	err := errors.Join(first, second)
	if content := slices.Concat(chain, key); err == nil && (k.parsed == nil || !bytes.Equal(content, k.content)) {
		k.content = content
		k.parsed, err = parseSigner(chain, key, domain, log)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the files under opendsr: %w; give a PEM certificate, and its key", err)
	}
	return k.parsed, nil
}

func parseSigner(chain, key []byte, domain string, log *slog.Logger) (*signer, error) {
	pair, err := tls.X509KeyPair(bytes.TrimPrefix(chain, byteOrderMark), bytes.TrimPrefix(key, byteOrderMark))
	if err != nil {
		return nil, err
	}
	s := &signer{domain: domain}
	switch private := pair.PrivateKey.(type) {
	case *ecdsa.PrivateKey:
		s.key = private
	case *rsa.PrivateKey:
		if private.N.BitLen() >= minRSABits {
			s.key = private
		}
	}
	if s.key == nil {
		return nil, fmt.Errorf("OpenDSR takes only an ECDSA key, or an RSA key of %d bits or more", minRSABits)
	}
	// To turn people's requests away for this would do more harm.
	if pair.Leaf.VerifyHostname(domain) != nil || time.Now().After(pair.Leaf.NotAfter) {
		log.Warn("controllers will not trust the OpenDSR certificate, which has expired or is not for the host of server.url", "host", domain)
	}
	for _, certificate := range pair.Certificate {
		s.chain = append(s.chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...)
	}
	return s, nil
}

func (s *signer) sign(body []byte) (string, error) {
	digest := sha256.Sum256(body)
	signature, err := s.key.Sign(rand.Reader, digest[:], crypto.SHA256)
	return base64.StdEncoding.EncodeToString(signature), err
}

// vouch sets the headers under both of the specification's names.
func (s *signer) vouch(header http.Header, body []byte) error {
	signature, err := s.sign(body)
	if err != nil {
		return err
	}
	for _, prefix := range []string{"X-OpenDSR-", "X-OpenGDPR-"} {
		header.Set(prefix+"Processor-Domain", s.domain)
		header.Set(prefix+"Signature", signature)
	}
	return nil
}
