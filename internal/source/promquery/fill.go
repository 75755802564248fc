package promquery

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// AtStep puts the step in place of $__interval, as Grafana does.
func AtStep(query string, step time.Duration) string {
	return strings.ReplaceAll(query, "$__interval", model.Duration(step).String())
}

// quotedText matches a PromQL string, with the operator before it if that makes it a pattern.
var quotedText = regexp.MustCompile(`([=!]~\s*)?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')`)

// Fill puts text in place of a variable within a query's quotes. It stays text there, also within a pattern.
func Fill(query, variable, text string) string {
	return fill(query, variable, text, regexp.QuoteMeta(text))
}

// FillPattern is Fill for a variable that stands for a pattern.
func FillPattern(query, variable, pattern string) string {
	return fill(query, variable, pattern, pattern)
}

func fill(query, variable, text, pattern string) string {
	return quotedText.ReplaceAllStringFunc(query, func(match string) string {
		value := text
		if match[0] == '=' || match[0] == '!' {
			value = pattern
		}
		escaped := strconv.Quote(value)
		escaped = escaped[1 : len(escaped)-1]
		if strings.HasSuffix(match, "'") {
			escaped = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(escaped)
		}
		return strings.ReplaceAll(match, variable, escaped)
	})
}

var podSuffixes = map[string]string{"Deployment": "-[a-z0-9]+-[a-z0-9]+", "StatefulSet": "-[0-9]+"}

// PodPattern matches the names of a workload's pods.
func PodPattern(kind, name string) string { return regexp.QuoteMeta(name) + podSuffixes[kind] }

// FillWorkload is Fill for $__namespace, $__workload and $__pods.
func FillWorkload(query, kind, namespace, name string) string {
	query = Fill(query, "$__namespace", namespace)
	query = Fill(query, "$__workload", name)
	return FillPattern(query, "$__pods", PodPattern(kind, name))
}
