// Package policy reads Tideline's policy files, and checks their checksums and signatures.
//
// A controller needs only package scaling or placement, unless it wants a signature checked
// or has to tell the causes of a refusal apart.
package policy

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/tideline/tideline/runtime/internal/network"
	"github.com/tideline/tideline/runtime/internal/policyfile"
)

// MaxFileSize is the size in bytes beyond which a file is refused.
const MaxFileSize = 16 << 20

// The causes for which a file is refused. Test for them with errors.Is.
var (
	ErrTruncated   = errors.New("the policy file is truncated")
	ErrAltered     = errors.New("the policy file was altered")
	ErrTooLarge    = errors.New("the policy file is too large")
	ErrNewerFormat = errors.New("the policy file needs a newer runtime")
	ErrInvalid     = errors.New("not a valid policy file")
)

// File is what a policy file holds, whatever its task.
type File struct {
	Version    int
	Task       string
	Features   []string         // the network's inputs, in order
	Network    *network.Network // nil where the policy is a rule or a planner alone
	Forecaster *network.Network // of a scaling policy that plans
	Spec       json.RawMessage  // the task's own settings
	Samples    json.RawMessage  // observations with their decisions, which the task replays on loading
	Provenance Provenance
	Checksum   string
	Signed     bool // it carries a signature, which only ParseSigned checks
}

// Provenance says what a policy was made from. It holds no wall-clock time,
// so that the same inputs give the same file.
type Provenance struct {
	Name  string            `json:"name"`
	Seed  int64             `json:"seed"`
	Build string            `json:"build"`
	Data  map[string]string `json:"data,omitempty"` // a hash for each input
	Job   json.RawMessage   `json:"job,omitempty"`
}

// Load reads and checks the policy file at path.
func Load(path string) (*File, error) { return load(path, Parse) }

func load(path string, parse func([]byte) (*File, error)) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	file, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Parse checks a policy file's bytes and returns its content. It keeps no reference to data.
func Parse(data []byte) (*File, error) {
	header, body, err := split(data)
	if err != nil {
		return nil, err
	}
	metadata, tensors, err := policyfile.ParseHeader(header)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	file := &File{Task: metadata["task"], Checksum: metadata["checksum"], Signed: metadata["signature"] != ""}
	file.Version, err = version(metadata)
	if err != nil {
		return nil, err
	}
	for _, t := range tensors {
		if t.Offsets[1] > int64(len(body)) {
			return nil, fmt.Errorf("%w: its weights end after %d bytes", ErrTruncated, len(body))
		}
	}
	if err := verify(data, file.Checksum); err != nil {
		return nil, err
	}
	var scaling policyfile.Normalisation
	for _, field := range []struct {
		key  string
		into any
	}{
		{"features", &file.Features}, {"normalisation", &scaling}, {"spec", &file.Spec},
		{"samples", &file.Samples}, {"provenance", &file.Provenance},
	} {
		if err := json.Unmarshal([]byte(metadata[field.key]), field.into); err != nil {
			return nil, fmt.Errorf("%w: %s: %w", ErrInvalid, field.key, err)
		}
	}
	file.Network, file.Forecaster, err = policyfile.ReadNetworks(scaling, tensors, body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if file.Network != nil && file.Network.Inputs() != len(file.Features) {
		return nil, fmt.Errorf("%w: %d features for a network of %d inputs",
			ErrInvalid, len(file.Features), file.Network.Inputs())
	}
	return file, nil
}

// split cuts a safetensors file into its JSON header and its tensors' bytes.
func split(data []byte) (header, body []byte, err error) {
	const lengthBytes = 8
	if len(data) > MaxFileSize {
		return nil, nil, fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, MaxFileSize>>20)
	}
	if len(data) <= lengthBytes {
		return nil, nil, fmt.Errorf("%w: it has %d bytes", ErrTruncated, len(data))
	}
	length, rest := binary.LittleEndian.Uint64(data), data[lengthBytes:]
	if rest[0] != '{' || length > MaxFileSize {
		return nil, nil, fmt.Errorf("%w: it does not start as a safetensors file does", ErrInvalid)
	}
	if length > uint64(len(rest)) {
		return nil, nil, fmt.Errorf("%w: its header ends after %d of %d bytes", ErrTruncated, len(rest), length)
	}
	return rest[:length], rest[length:], nil
}

func version(metadata map[string]string) (int, error) {
	if metadata["format"] != policyfile.Format {
		return 0, fmt.Errorf("%w: it is a safetensors file, but not Tideline's", ErrInvalid)
	}
	number, err := strconv.Atoi(metadata["format_version"])
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%w: format version %q", ErrInvalid, metadata["format_version"])
	}
	if number > policyfile.NewestVersion {
		return 0, fmt.Errorf("%w: it has format version %d, and this runtime reads up to %d",
			ErrNewerFormat, number, policyfile.NewestVersion)
	}
	return number, nil
}

const checksumKey, checksumDigits = `"checksum":"sha256:`, 2 * sha256.Size

// verify checks the SHA-256 of the whole file, taken with the checksum's own digits as zeros.
func verify(data []byte, checksum string) error {
	const key, digits = checksumKey, checksumDigits
	before, after, found := bytes.Cut(data, []byte(key))
	if !found || len(after) < digits {
		return fmt.Errorf("%w: it has no checksum", ErrAltered)
	}
	hash := sha256.New()
	hash.Write(data[:len(before)+len(key)])
	hash.Write(bytes.Repeat([]byte("0"), digits))
	hash.Write(after[digits:])
	if checksum != "sha256:"+hex.EncodeToString(hash.Sum(nil)) {
		return fmt.Errorf("%w: its checksum does not match its content", ErrAltered)
	}
	return nil
}
