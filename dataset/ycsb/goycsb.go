package ycsb

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
)

// maxOperations is far more kinds of operation than go-ycsb has.
const maxOperations = 100

// totals is one operation's line in a report. Its figures cover the whole run so far.
type totals struct{ count, meanMS, p99MS float64 }

// goReader reads go-ycsb, whose reports have a line for each operation:
//
//	READ   - Takes(s): 10.0, Count: 2000, OPS: 200.0, Avg(us): 120, Min(us): 80, Max(us): 900, 99th(us): 400
type goReader struct {
	log             *log
	own             *run
	before, now     map[string]totals
	beforeAt, nowAt float64
	firstLine       int
	batch           float64 // the operations in each count of a BATCH_ line, or 0 where the log does not say
}

func (g *goReader) read(line string) (taken bool, err error) {
	name, figures, found := strings.Cut(line, " - Takes(s): ")
	if !found {
		return false, g.other(strings.TrimSpace(line))
	}
	// Whatever collected the log may have put a prefix before the name.
	name = strings.TrimSpace(name)
	name = name[strings.LastIndexAny(name, " \t")+1:]
	at := figure(figures, "")
	now := totals{
		count:  figure(figures, "Count: "),
		meanMS: figure(figures, "Avg(us): ") / 1000,
		p99MS:  figure(figures, " 99th(us): ") / 1000,
	}
	if !(at >= 0 && at <= maxElapsed && now.count >= 0 && now.meanMS >= 0) || !strings.Contains(figures, "Min(us)") {
		g.log.account.Drop(damaged, g.log.where)
		return true, nil
	}
	if strings.HasPrefix(name, "BATCH_") {
		if !(g.batch >= 1) {
			return true, errors.New("its counts are of batches, and it lacks the line with batch.size; " +
				"keep the properties that go-ycsb prints at its start")
		}
		now.count *= g.batch
		g.log.account.Note("each batch counts as its %g operations, all with the batch's latency", g.batch)
	}
	if _, repeated := g.now[name]; repeated {
		if err := g.endReport(); err != nil {
			return true, err
		}
	}
	if g.now == nil {
		g.now, g.nowAt, g.firstLine = map[string]totals{}, 0, g.log.line
	}
	if len(g.now) == maxOperations {
		return true, errors.New("a report has too many kinds of operation")
	}
	// Each operation's clock starts with its first use, so the longest is the run's.
	g.now[name], g.nowAt = now, max(g.nowAt, at)
	return true, nil
}

func (g *goReader) other(line string) error {
	switch {
	case strings.HasPrefix(line, `"target"="`):
		g.log.setTarget(strings.Trim(line[len(`"target"=`):], `"`))
	case strings.HasPrefix(line, `"batch.size"="`):
		g.batch = number(strings.Trim(line[len(`"batch.size"=`):], `"`))
	case strings.HasPrefix(line, "Run finished"):
		return g.endReport()
	case strings.HasPrefix(line, "****") && strings.Contains(line, " properties "):
		err := cmp.Or(g.endReport(), g.log.endRun())
		g.log.target, g.batch = 0, 0
		return err
	}
	return nil
}

// endReport turns the report that has been read into an interval.
func (g *goReader) endReport() error {
	now, line := g.now, g.log.line
	if now == nil {
		return nil
	}
	g.now, g.log.line = nil, g.firstLine
	defer func() { g.log.line = line }()
	continues, whole := g.log.run != nil && g.log.run == g.own, true
	for name, before := range g.before {
		totals, present := now[name]
		continues = continues && !(present && totals.count < before.count)
		whole = whole && present
	}
	if !continues {
		if err := g.log.startRun(0); err != nil {
			return err
		}
		g.own, g.before, g.beforeAt = g.log.run, nil, 0
		g.log.target = 0
	} else if !whole {
		g.log.account.Drop(damaged, g.log.where)
		return nil
	}
	var w work
	var counts [ignored + 1]float64
	for _, name := range slices.Sorted(maps.Keys(now)) {
		class, totals, before := classify(name), now[name], g.before[name]
		count := totals.count - before.count
		counts[class] += count
		if g.before != nil {
			totals.p99MS = math.NaN()
		}
		if class <= write {
			w.measure(class, count, (totals.count*totals.meanMS-before.count*before.meanMS)/count, totals.p99MS)
		}
	}
	if g.before != nil {
		g.log.account.Note("go-ycsb's percentiles cover the run so far, so only a run's first interval has one")
	}
	w.served, w.failed = max(counts[read]+counts[write]-counts[compound], 0), counts[failure]
	from := g.beforeAt
	g.before, g.beforeAt = now, max(g.nowAt, from)
	// Its clock has tenths of a second, which say little about a shorter interval.
	return g.log.report(from, g.nowAt, w, g.nowAt-from < 1 || g.log.run.target > 0)
}
