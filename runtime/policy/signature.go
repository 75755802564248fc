package policy

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
)

// The causes for which ParseSigned refuses a file that is otherwise sound. Test for them with errors.Is.
var (
	ErrUnsigned     = errors.New("the policy file is not signed")
	ErrBadSignature = errors.New("the policy file's signature is not from a trusted key")
)

// publicKeyPrefix starts the DER form of every Ed25519 public key (RFC 8410).
// Package x509 would bring package net, and with it cgo, into each program that runs a policy.
const publicKeyPrefix = "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00"

// ParsePublicKeys returns the Ed25519 keys in PEM text, as `openssl pkey -pubout` writes it.
// Several keys may follow one another, so that an old and a new one are both trusted for a while.
// It never returns an empty list without an error.
func ParsePublicKeys(text []byte) ([]ed25519.PublicKey, error) {
	var keys []ed25519.PublicKey
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "PUBLIC KEY" {
			return nil, fmt.Errorf("it holds a %q, where only a PUBLIC KEY belongs", block.Type)
		}
		key, ok := bytes.CutPrefix(block.Bytes, []byte(publicKeyPrefix))
		if !ok || len(key) != ed25519.PublicKeySize {
			return nil, fmt.Errorf("key %d is not an Ed25519 public key", len(keys)+1)
		}
		keys = append(keys, key)
	}
	// pem.Decode passes over a damaged block in silence.
	if len(keys) == 0 || len(keys) != bytes.Count(text, []byte("-----BEGIN")) {
		return nil, errors.New("it is not a list of public keys in PEM form")
	}
	return keys, nil
}

// LoadSigned is ParseSigned for the file at path.
func LoadSigned(path string, keys ...ed25519.PublicKey) (*File, error) {
	return load(path, func(data []byte) (*File, error) { return ParseSigned(data, keys...) })
}

// ParseSigned is Parse for a file that one of keys must have signed.
// With no keys it is Parse, so a controller can pass whatever it was configured with.
func ParseSigned(data []byte, keys ...ed25519.PublicKey) (*File, error) {
	if len(keys) == 0 {
		return Parse(data)
	}
	if _, _, err := split(data); err != nil {
		return nil, err
	}
	// The signature comes first, so that no untrusted JSON is parsed. It covers the whole file, with its own
	// digits and the checksum's as zeros.
	message := bytes.Clone(data)
	blank(message, checksumKey, checksumDigits)
	digits := blank(message, `"signature":"ed25519:`, 2*ed25519.SignatureSize)
	if digits == "" {
		return nil, ErrUnsigned
	}
	if signature, _ := hex.DecodeString(digits); hex.EncodeToString(signature) == digits {
		for _, key := range keys {
			if len(key) == ed25519.PublicKeySize && ed25519.Verify(key, message, signature) {
				return Parse(data)
			}
		}
	}
	return nil, fmt.Errorf("%w, or the file was altered", ErrBadSignature)
}

// blank overwrites with zeros the digits that follow key, and returns them, or "" if there are none.
func blank(data []byte, key string, count int) string {
	_, after, found := bytes.Cut(data, []byte(key))
	if !found || len(after) < count {
		return ""
	}
	digits := string(after[:count])
	copy(after, bytes.Repeat([]byte("0"), count))
	return digits
}
