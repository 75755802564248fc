package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tideline/tideline/internal/placement/tenancy"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/runtime/policy"
)

const minute = "2006-01-02 15:04"

// Listing is the output of tideline store list.
type Listing []Entry

// Entry describes one published version.
type Entry struct {
	Service    string    `json:"service"`
	Version    string    `json:"version"`
	DataUntil  time.Time `json:"data_until"`
	Current    bool      `json:"current"`
	Pinned     bool      `json:"pinned"`
	RolledBack bool      `json:"rolled_back"`
	Signed     bool      `json:"signed"`
	Kind       string    `json:"kind,omitempty"`   // network or rule
	Damage     string    `json:"damage,omitempty"` // what is wrong with its policy or scorecard
	// Changes are those by hand that took it out of service, or pinned or unpinned it.
	Changes []store.Change `json:"changes,omitempty"`

	file *policy.File
	card card
}

// card is what the scorecards of both tasks have in common.
type card struct {
	Test     struct{ From, To time.Time }
	Policies map[string]map[string]any
}

// figure returns one of a row's numbers, or false.
func (c card) figure(row, key string) (float64, bool) {
	value, ok := c.Policies[row][key].(float64)
	return value, ok
}

// against is how the policy's cost stands to a rival's on the same rows, or "".
func (c card) against(rival string) string {
	own, found := c.figure(scorecard.Learned, "cost")
	if other, _ := c.figure(rival, "cost"); found && other > 0 {
		return fmt.Sprintf("%+.1f%%", 100*(own/other-1))
	}
	return ""
}

func (c card) headline() string {
	if elasticity, ok := c.figure(tenancy.Learned, "mean_elasticity"); ok {
		return fmt.Sprintf("elasticity %.3f", elasticity)
	}
	if change := c.against(scorecard.HPA); change != "" {
		return "cost " + change + " against hpa"
	}
	return "-"
}

// Add reads and checks some of a service's versions, and lists them newest first.
func (l *Listing) Add(ctx context.Context, service store.Contents, versions []store.Version) error {
	for _, version := range slices.Backward(versions) {
		entry, err := readEntry(ctx, service, version)
		if err != nil {
			return err
		}
		*l = append(*l, entry)
	}
	return nil
}

func readEntry(ctx context.Context, service store.Contents, version store.Version) (Entry, error) {
	current := version.Name == service.Pointer.Version
	entry := Entry{
		Service: service.Service.Name(), Version: version.Name, DataUntil: version.DataUntil,
		Current: current, Pinned: current && service.Pointer.Pinned, RolledBack: version.RolledBack,
	}
	for _, change := range service.Changes {
		if change.From == version.Name {
			entry.Changes = append(entry.Changes, change)
		}
	}
	data, policyErr := service.Service.Read(ctx, version, store.PolicyFile)
	text, cardErr := service.Service.Read(ctx, version, "scorecard.json")
	for _, err := range []error{cardErr, policyErr} {
		if errors.Is(err, store.ErrDamaged) {
			entry.Damage = err.Error()
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return entry, err
		}
	}
	_ = json.Unmarshal(text, &entry.card) // what it lacks shows as a dash
	file, err := policy.Parse(data)
	if err != nil {
		entry.Damage = cmp.Or(entry.Damage, err.Error())
		return entry, nil
	}
	entry.file = file
	entry.Signed = file.Signed
	entry.Kind = scorecard.KindOf(file)
	return entry, nil
}

func (e Entry) state() string {
	var words []string
	for _, state := range []struct {
		holds bool
		word  string
	}{
		{e.Current, "in service"}, {e.Pinned, "pinned"}, {e.RolledBack, "rolled back"},
		{e.Signed, "signed"}, {e.Damage != "", "DAMAGED"},
	} {
		if state.holds {
			words = append(words, state.word)
		}
	}
	return cmp.Or(strings.Join(words, ", "), "-")
}

// WriteText writes the listing as a table.
func (l *Listing) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "service\tversion\tdata until (UTC)\tkind\tsimulated\tstate")
	for _, e := range *l {
		fmt.Fprintf(table, "%s\t%s\t%s\t", printable(e.Service), e.Version, e.DataUntil.Format(minute))
		fmt.Fprintf(table, "%s\t%s\t%s\n", cmp.Or(e.Kind, "-"), e.card.headline(), e.state())
	}
	for _, e := range *l {
		for _, c := range e.Changes {
			fmt.Fprintf(table, "\n%s UTC: %s of %s by %s, leaving %s in service: %s", c.Time.Format(minute),
				printable(c.Action), printable(e.Service), printable(c.By), printable(c.To),
				printable(cmp.Or(c.Reason, "no reason was given")))
		}
	}
	if slices.ContainsFunc(*l, func(e Entry) bool { return len(e.Changes) > 0 }) {
		fmt.Fprintln(table)
	}
	return table.Flush()
}
