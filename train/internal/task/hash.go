package task

import (
	"crypto/sha256"
	"fmt"
)

// Hash identifies data as it was read, so that neither a file's encoding nor its test rows change a policy.
func Hash[T any](rows []T) string {
	digest := sha256.New()
	for _, row := range rows {
		fmt.Fprintln(digest, row)
	}
	return fmt.Sprintf("sha256:%x", digest.Sum(nil))
}
