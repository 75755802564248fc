package logjob

import (
	"github.com/tideline/tideline/runtime/trainer"
)

// resize is one order of the logged controller.
type resize struct {
	from, to    int // sizes
	first, last int // the rows on which the log's size changed
}

// markResizes fills in each row's size and order from the changes in the log's size.
// It returns the number of resizes that had less time than the rules give them.
func markResizes(rows []row, rules *trainer.Resize, sizeIs string) (hurried int) {
	start := 0
	for end := 1; end <= len(rows); end++ {
		if end == len(rows) || rows[end].fresh {
			hurried, start = hurried+markStretch(rows[start:end], rules, sizeIs), end
		}
	}
	return hurried
}

// markStretch is markResizes for rows without a long gap.
func markStretch(rows []row, rules *trainer.Resize, sizeIs string) (hurried int) {
	for i := range rows {
		rows[i].size = trainer.Steady(rows[i].logged)
	}
	resizes := findResizes(rows, rules)
	free := 0 // the first row at which the cluster is at rest again
	for i, r := range resizes {
		change := r.to - r.from
		steps := rules.Steps(r.from, change)
		order, done := r.first-1, max(r.last, r.first+steps)
		if sizeIs == "settled" || sizeIs == "serving" && change > 0 {
			order, done = min(r.first-rules.Steps(r.from, sign(change)), r.last-steps)-1, r.last
		}
		limit := len(rows)
		if i+1 < len(resizes) {
			limit = resizes[i+1].first - 1
		}
		if order < free && i > 0 || done > limit && limit < len(rows) {
			hurried++
		}
		order, done = max(order, free), min(done, limit)
		rows[order].ordered, free = change, done
		for at := order + 1; at < done; at++ {
			rows[at].size = trainer.Between(r.from, r.to)
		}
	}
	return hurried
}

// findResizes joins the changes of one direction that lie within one node's boot or drain of each
// other. Those are one order whose nodes came or went one by one, as no second one could be given so soon.
func findResizes(rows []row, rules *trainer.Resize) (resizes []resize) {
	for i := 1; i < len(rows); i++ {
		from, to := rows[i-1].logged, rows[i].logged
		if from == to {
			continue
		}
		if len(resizes) > 0 {
			last, direction := &resizes[len(resizes)-1], sign(to-from)
			if direction == sign(last.to-last.from) && i-last.last <= rules.Steps(last.to, direction) {
				last.to, last.last = to, i
				continue
			}
		}
		resizes = append(resizes, resize{from, to, i, i})
	}
	return resizes
}

func sign(change int) int { return min(max(change, -1), 1) }
