package simulate

import "github.com/tideline/tideline/runtime/trainer"

// dailyLimit holds the rivals to the most resizes for a day. A policy keeps to it by itself, in the runtime.
type dailyLimit struct {
	spec             *trainer.Spec
	growths, shrinks []int // the rows after which they were ordered
}

func (l *dailyLimit) allows(row, change int) bool {
	l.growths = after(l.growths, row-l.spec.DaySteps())
	l.shrinks = after(l.shrinks, row-l.spec.DaySteps())
	return l.spec.Resize.WithinDailyLimit(change, len(l.growths), len(l.shrinks))
}

func (l *dailyLimit) count(row, change int) {
	switch {
	case l.spec.Resize.MostPerDay == 0:
	case change > 0:
		l.growths = append(l.growths, row)
	default:
		l.shrinks = append(l.shrinks, row)
	}
}

func after(rows []int, row int) []int {
	for len(rows) > 0 && rows[0] <= row {
		rows = rows[1:]
	}
	return rows
}
