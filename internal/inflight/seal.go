package inflight

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	segjson "github.com/segmentio/encoding/json"

	"github.com/mcpmount/mcpmount/cluster"
)

// Sealed state is sealMark and the base64url of a head, and of AES-256-GCM's nonce,
// ciphertext and tag. The head is the expiry in Unix seconds (8 bytes), the owner
// of its ticket in the cluster, and a byte that is 1 if children have run.
const (
	sealMark    = "v2."
	expiryBytes = 8
	headBytes   = expiryBytes + ownerLength + 1
	nonceBytes  = 12
	keyBytes    = 32
	keyPeriod   = 24 * time.Hour

	// maxCarried is how many bytes of children's results the client carries. More wait in the cluster.
	maxCarried = 32 << 10
)

// SealOptions is call.StateOptions, which documents it.
type SealOptions struct {
	Keys        [][]byte
	TTL         time.Duration
	AllowReplay bool
}

// A Sealer protects the state that a client carries between rounds.
type Sealer struct {
	opts    SealOptions
	keys    []cipher.AEAD
	cluster cluster.Cluster
	daily   atomic.Pointer[dailyKey] // the last that the cluster gave
}

type dailyKey struct {
	secret []byte
	keys   []cipher.AEAD
}

// NewSealer returns a Sealer. It panics on a key that is too short.
func NewSealer(opts SealOptions, shared cluster.Cluster) *Sealer {
	if opts.TTL <= 0 {
		opts.TTL = 10 * time.Minute
	}
	s := &Sealer{opts: opts, cluster: shared}
	for i, key := range opts.Keys {
		if len(key) < keyBytes {
			panic(fmt.Sprintf("mcpmount: StateOptions.Keys[%d] has %d bytes; give at least %d random ones", i, len(key), keyBytes))
		}
		s.keys = append(s.keys, newAEAD(key))
	}
	return s
}

// TTL returns how long a client has to answer.
func (s *Sealer) TTL() time.Duration { return s.opts.TTL }

// Cluster returns what the replicas of the Sealer's endpoint share.
func (s *Sealer) Cluster() cluster.Cluster { return s.cluster }

func newAEAD(secret []byte) cipher.AEAD {
	key := sha256.Sum256(secret)
	block, _ := aes.NewCipher(key[:])              // fails only on another key size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only on another cipher
	return aead
}

// keysFor returns the keys for state that lapses at expiry, the sealing one
// first. With none configured, replicas agree on a random one for each day. It
// is read anew each time, so they still agree after the store lost it.
func (s *Sealer) keysFor(ctx context.Context, expiry int64, create bool) ([]cipher.AEAD, error) {
	if len(s.keys) > 0 {
		return s.keys, nil
	}
	name := "keys/v2/" + strconv.FormatInt(expiry/int64(keyPeriod/time.Second), 10)
	secret, err := s.cluster.Get(ctx, name)
	if err == nil && secret == nil && create {
		secret, err = cluster.Update(ctx, s.cluster, name, keyPeriod+s.opts.TTL, func(old []byte) ([]byte, error) {
			if old == nil {
				old = make([]byte, keyBytes)
				_, _ = rand.Read(old) // never fails
			}
			return old, nil
		})
	}
	if err != nil {
		return nil, &ClusterError{err}
	}
	if secret == nil {
		return nil, nil
	}
	last := s.daily.Load()
	if last == nil || !bytes.Equal(last.secret, secret) {
		last = &dailyKey{secret, []cipher.AEAD{newAEAD(secret)}}
		s.daily.Store(last)
	}
	return last.keys, nil
}

// seal returns state in a form that opens only for the same caller, on the same
// request, before it expires and, by default, once.
func (r *Request) seal(state roundState) (string, error) {
	s := r.Sealer
	expiry := time.Now().Add(s.opts.TTL).Unix() + 1
	keys, err := s.keysFor(r.root, expiry, true)
	if err != nil {
		return "", err
	}
	party := r.Caller.Party().String()
	head := binary.BigEndian.AppendUint64(nil, uint64(expiry)) //nolint:gosec // after 1970
	head = append(head, owner(party, "state")...)              // the retry may come from another address
	head = append(head, byte(min(1, len(state.Children))))     //nolint:gosec // 0 or 1
	binding := r.binding(head)

	state.Stored = ""
	if state.Recorded > maxCarried {
		children, err := json.Marshal(state.Children)
		if err != nil {
			return "", err
		}
		state.Children = nil
		state.Stored = SharedKey(party, "children", rand.Text())
		if _, err := s.cluster.Swap(r.root, state.Stored, nil, keys[0].Seal(nil, nil, children, binding), s.opts.TTL); err != nil { //nolint:gosec // this AEAD makes its own random nonce
			return "", &ClusterError{err}
		}
	}
	payload, err := json.Marshal(state)
	if err != nil {
		return "", err
	}
	sealed := keys[0].Seal(head, nil, payload, binding) //nolint:gosec // likewise
	if !s.opts.AllowReplay {
		// What is unused is recorded, rather than what is spent, so that a store
		// that forgets refuses a retry instead of allowing a replay.
		if _, err := s.cluster.Swap(r.root, ticket(sealed), nil, []byte{1}, s.opts.TTL); err != nil {
			return "", &ClusterError{err}
		}
	}
	return sealMark + base64.RawURLEncoding.EncodeToString(sealed), nil
}

// decodeState returns the bytes of a sealed state, or nil.
func decodeState(text string) []byte {
	encoded, marked := strings.CutPrefix(text, sealMark)
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	if !marked || err != nil || len(sealed) < headBytes+nonceBytes {
		return nil
	}
	return sealed
}

// unseal reads a state from seal, and leaves it unspent. Its error is fit for the client.
func (r *Request) unseal(text string, state *roundState) error {
	sealed := decodeState(text)
	if sealed == nil {
		return badState(nil, "is not one that this server issued")
	}
	return r.decrypt(sealed[:headBytes], sealed[headBytes:], state)
}

func (r *Request) decrypt(head, ciphertext []byte, into any) error {
	expiry := int64(binary.BigEndian.Uint64(head)) //nolint:gosec // a forged value fails below
	if time.Now().Unix() >= expiry {
		return badState(head, "has expired")
	}
	keys, err := r.Sealer.keysFor(r.root, expiry, false)
	if err != nil {
		return err
	}
	if keys == nil {
		return badState(head, "has been lost")
	}
	binding := r.binding(head)
	for _, key := range keys {
		if payload, err := key.Open(nil, nil, ciphertext, binding); err == nil {
			return segjson.Unmarshal(payload, into)
		}
	}
	return badState(head, "was changed, or was issued for another caller or other arguments")
}

// spend completes a state that unseal has read, and uses it up.
func (r *Request) spend(text string, state *roundState) error {
	s, sealed := r.Sealer, decodeState(text)
	var stored []byte
	if state.Stored != "" {
		var err error
		stored, err = s.cluster.Get(r.root, state.Stored)
		if err != nil {
			return &ClusterError{err}
		}
		if stored == nil {
			return badState(sealed, "has been used already, or lost")
		}
		if err := r.decrypt(sealed[:headBytes], stored, &state.Children); err != nil {
			return err
		}
	}
	if s.opts.AllowReplay {
		return nil
	}
	unused, err := s.cluster.Swap(r.root, ticket(sealed), []byte{1}, nil, 0)
	if err != nil {
		return &ClusterError{err}
	}
	if !unused {
		return badState(sealed, "has been used already")
	}
	if stored != nil {
		_, _ = s.cluster.Swap(r.root, state.Stored, stored, nil, 0) // it expires otherwise
	}
	return nil
}

// badState words the error for a state that begins with head, which may be nil.
func badState(head []byte, why string) error {
	advice := "send the request again without it"
	if head != nil && head[headBytes-1] == 1 {
		advice = "some steps of the call had run before its question, and sending the request again without it would repeat them"
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "requestState " + why + "; " + advice}
}

func ticket(sealed []byte) string {
	return ownedKey(string(sealed[expiryBytes:expiryBytes+ownerLength]), "state", string(sealed[:headBytes+nonceBytes]))
}

// binding is what sealed state is tied to: its head, the caller, and the
// request's method, name and arguments.
func (r *Request) binding(head []byte) []byte {
	bound := fmt.Appendf(nil, "%x %q ", head, r.Caller.Key)
	switch p := r.root.Message.GetParams().(type) {
	case *mcp.CallToolParamsRaw:
		return fmt.Appendf(bound, "tool %q %s", p.Name, canonical(p.Arguments))
	case *mcp.GetPromptParams:
		return fmt.Appendf(bound, "prompt %q %q", p.Name, p.Arguments)
	case *mcp.ReadResourceParams:
		return fmt.Appendf(bound, "resource %q", p.URI)
	}
	return bound
}

// canonical makes arguments independent of spacing, escapes and key order,
// which a client need not keep between rounds.
func canonical(arguments []byte) []byte {
	dec := json.NewDecoder(bytes.NewReader(arguments)) // segjson takes time by depth times size
	dec.UseNumber()
	var tree any
	if dec.Decode(&tree) != nil {
		return arguments
	}
	sorted, _ := json.Marshal(tree) // what was decoded encodes
	return sorted
}
