package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/target"
)

// attempts are a worker's orders on their way to the target.
type attempts struct {
	outcomes chan outcome
	pending  int
}

type outcome struct {
	order  core.Order
	result core.Outcome
	err    error
}

// send makes an attempt beside the loop, which goes on recording. Stopping the controller does not break it off.
func (w *worker) send(ctx context.Context, order core.Order) {
	w.attempts.pending++
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.settings.TimeLimit)
		defer cancel()
		result, err := w.sources.target.Resize(ctx, order)
		o := outcome{order, result, err}
		w.attempts.outcomes <- o
		w.tellTarget(o.event())
	}()
}

func (o outcome) event() core.Event {
	if o.err != nil {
		return core.Event{Warning: true, Code: "resize_failed", Message: fmt.Sprintf(
			"The order from %d to %d did not go through: %v.", o.order.From, o.order.To, o.err)}
	}
	return core.Event{
		Code: "resized", Message: fmt.Sprintf("From %d to %d. %s", o.order.From, o.order.To, o.order.Message),
	}
}

// tellTarget is for a goroutine other than the loop's.
func (w *worker) tellTarget(event core.Event) {
	if announcer, ok := w.sources.target.(target.Announcer); ok && w.config.Acting() {
		ctx, cancel := context.WithTimeout(context.Background(), lookEvery)
		defer cancel()
		w.problems.report("events", announcer.Announce(ctx, event))
	}
}

func (w *worker) take(ctx context.Context, o outcome) {
	w.attempts.pending--
	w.core.Sent(now(), o.order.Key, o.result)
	direction := "grow"
	if o.order.To < o.order.From {
		direction = "shrink"
	}
	w.counters.orders.WithLabelValues(direction, string(o.result)).Inc()
	log := w.log.With("event", "order", "key", o.order.Key,
		"from", o.order.From, "to", o.order.To, "outcome", o.result)
	if o.err != nil {
		log.Error(fmt.Sprintf("The order for %d nodes did not go through: %v.", o.order.To, o.err))
	} else {
		log.Info(fmt.Sprintf("The order for %d nodes was %s.", o.order.To, o.result))
	}
	_ = w.state.saveMemory(ctx, w.core.Memory()) // reported, and tried again at the next look
}

// awaitAttempts gives those that are under way at a stop a moment to end.
func (w *worker) awaitAttempts(ctx context.Context) {
	for deadline := time.After(grace); w.attempts.pending > 0; {
		select {
		case o := <-w.attempts.outcomes:
			w.take(ctx, o)
		case <-deadline:
			w.log.Warn("An order is still under way; the next start takes it up.", "event", "order_left")
			return
		}
	}
}
