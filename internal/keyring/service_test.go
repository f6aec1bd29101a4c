package keyring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/expunge-dev/expunge/internal/testenv"
	"github.com/expunge-dev/expunge/internal/testenv/hashivault"
)

func TestHashiCorpVault(t *testing.T) {
	const engine = "shredding"
	client := hashivault.Start(t)
	check(t, client.Sys().Mount(engine, &api.MountInput{Type: "transit"}))
	write := func(path string, data map[string]any) {
		t.Helper()
		_, err := client.Logical().Write(engine+"/keys/people"+path, data)
		check(t, err)
	}
	write("", nil)

	// It starts with a file, and moves to the service.
	r, keys := newRing(t, t.TempDir(), 10)
	r = Open(r.dir, "hashivault://people?engine="+engine)
	check(t, r.Rotate(t.Context()))
	backup := Open(testenv.Copy(t, r.dir), r.master)
	check(t, r.Destroy(t.Context(), owners(0, 1)))
	wantError(t, r.Rotate(t.Context()), "is still the key")
	write("/rotate", nil)
	check(t, r.Rotate(t.Context()))
	retired, err := r.Retire(t.Context(), true)
	if wantError(t, err, "still decrypts with master key 2"); len(retired) != 1 {
		t.Errorf("it retired %v", retired)
	}
	wantUsable(t, backup, keys, 10)

	write("/config", map[string]any{"min_decryption_version": 2, "min_encryption_version": 2})
	write("/trim", map[string]any{"min_available_version": 2})
	_, err = r.Retire(t.Context(), false)
	check(t, err)
	_, err = usable(t, backup, keys)
	wantError(t, err, "master key 2")
	wantUsable(t, r, keys, 9)
}

// fakeKMS speaks as much of AWS KMS as the driver needs, and encrypts nothing.
type fakeKMS struct {
	sync.Mutex
	calls    int
	refusals map[string]string // by key
}

func (k *fakeKMS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	k.Lock()
	defer k.Unlock()
	k.calls++
	var asked struct {
		KeyID                     string
		Plaintext, CiphertextBlob []byte
	}
	_ = json.NewDecoder(r.Body).Decode(&asked)
	var answer any = map[string][]byte{"CiphertextBlob": fmt.Appendf(nil, "%s:%s", asked.KeyID, asked.Plaintext)}
	if key, plaintext, decrypting := strings.Cut(string(asked.CiphertextBlob), ":"); k.refusals[key] != "" {
		w.WriteHeader(http.StatusBadRequest)
		answer = map[string]string{"__type": k.refusals[key]}
	} else if decrypting {
		answer = map[string][]byte{"Plaintext": []byte(plaintext)}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func TestAWSKMS(t *testing.T) {
	kms := &fakeKMS{refusals: map[string]string{"old": ""}}
	server := httptest.NewServer(kms)
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1", "AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_KMS": server.URL,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	r, keys := newRing(t, "awskms://old", 500)
	if wantUsable(t, r, keys, 500); kms.calls != 4 {
		t.Errorf("%d calls, want 2 to make the store, and 1 for each of 2 processes", kms.calls)
	}
	wantError(t, r.Rotate(t.Context()), "is still the key")
	r = Open(r.dir, "awskms://new")
	check(t, r.Rotate(t.Context()))
	wantError(t, Open(r.dir, "awskms://old").Rotate(t.Context()), "is still the key that master key 1 is")
	for _, step := range [][2]string{{"", "still decrypts"}, {"DisabledException", "does not say"}, {"AccessDeniedException", "does not say"}} {
		kms.refusals["old"] = step[0]
		_, err := r.Retire(t.Context(), false)
		wantError(t, err, step[1])
	}
	kms.refusals["old"] = "NotFoundException"
	_, err := r.Retire(t.Context(), false)
	check(t, err)
	wantUsable(t, r, keys, 500)
}
