package history

// source says where a slot's load came from.
type source uint8

const (
	lost     source = iota // in a long gap
	repeated               // in a short one
	observed
)

// loads is the ring of what is kept for weeks. At a step of a minute, whole steps would take megabytes.
type loads struct {
	values  []float64
	sources []source
	metrics []float64
	width   int // of a slot's metrics
}

func newLoads(length, width int) loads {
	return loads{make([]float64, length), make([]source, length), make([]float64, length*width), width}
}

func (l *loads) index(slot int64) int { return wrap(slot, len(l.values)) }

// wrap returns a slot's place in a ring of any length. Slots before 1970 are negative.
func wrap(slot int64, length int) int {
	place := int(slot % int64(length))
	if place < 0 {
		return place + length
	}
	return place
}

func (l *loads) set(slot int64, load float64, from source) {
	at := l.index(slot)
	l.values[at] = load
	l.sources[at] = from
}

func (l *loads) metricsAt(slot int64) []float64 {
	if l.width == 0 {
		return nil
	}
	return l.metrics[l.index(slot)*l.width:][:l.width]
}

// LoadAt returns the load at a slot, unless that lies outside the history or in a long gap.
func (h *History) LoadAt(slot int64) (load float64, known bool) {
	at := h.loads.index(slot)
	return h.loads.values[at], slot >= h.oldest && slot <= h.head && h.loads.sources[at] != lost
}

// Metrics returns the values of the spec's metrics, so many steps before the latest.
func (h *History) Metrics(back int) []float64 { return h.loads.metricsAt(h.head - int64(back)) }

// Observations returns those that the history keeps, oldest first. The older ones have only their load and metrics.
func (h *History) Observations() []Observation {
	all := make([]Observation, 0, max(h.head-h.oldest+1, 0))
	for slot := h.oldest; slot <= h.head; slot++ {
		at := h.loads.index(slot)
		if h.loads.sources[at] != observed {
			continue
		}
		o := Observation{Time: h.timeOf(slot), Load: h.loads.values[at]}
		if slot >= h.oldestWhole {
			h.describeCluster(&h.steps[h.index(slot)], &o)
		}
		if len(h.spec.Metrics) > 0 {
			o.Metrics = map[string]float64{}
		}
		for i, value := range h.loads.metricsAt(slot) {
			o.Metrics[h.spec.Metrics[i].Name] = value
		}
		all = append(all, o)
	}
	return all
}

func (h *History) describeCluster(step *Step, o *Observation) {
	o.Nodes = int(step.Nodes)
	o.Utilisation = float64(step.Utilisation)
	o.Throughput = float64(step.Throughput)
	o.LatencyMS = float64(step.LatencyMS)
	// A policy that takes one resize at a time does not read Ready, and must pass over such a step.
	o.Resizing = step.Unsettled || step.Serving < step.Nodes
	if h.spec.Resize.Overlap {
		o.Ready = int(step.Serving)
	}
}
