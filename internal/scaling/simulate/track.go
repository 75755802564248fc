package simulate

import "github.com/tideline/tideline/runtime/trainer"

// Track is a run row by row, over its scored rows.
type Track struct {
	Totals
	Costs, Capacities, Billed, Unserved, Utilisations []float64
}

// Follow is Run, and keeps each scored row.
func (w *World) Follow(window Window, contender Contender, watch func(*Step)) *Track {
	t := new(Track)
	t.Totals = w.Run(window, contender, func(step *Step) {
		if step.Row == window.From {
			return
		}
		t.keep(step)
		if watch != nil {
			watch(step)
		}
	})
	return t
}

// Replay scores a window at the sizes that were recorded, one for each of the world's rows.
func (w *World) Replay(window Window, sizes []trainer.Size) *Track {
	t := new(Track)
	for row := window.From + 1; row < window.To; row++ {
		size := sizes[row]
		size.Began = size.Billed != sizes[row-1].Billed
		if size.Began {
			t.Resizes++
		}
		step := &Step{Row: row, Size: size, Outcome: w.Serve(row, size)}
		t.add(step)
		t.keep(step)
	}
	return t
}

func (t *Track) keep(step *Step) {
	t.Costs = append(t.Costs, step.Cost)
	t.Capacities = append(t.Capacities, step.Capacity)
	t.Billed = append(t.Billed, float64(step.Size.Billed))
	t.Unserved = append(t.Unserved, step.Load-step.Throughput)
	t.Utilisations = append(t.Utilisations, step.Utilisation())
}
