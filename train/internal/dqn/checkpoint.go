package dqn

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"

	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/torch"
)

// chunkLength bounds the values on the host at once, since a replay may be most of the memory.
const chunkLength = 1 << 18

// Save writes all that a range of members would learn on from: their weights, target weights,
// optimiser, replay and random state. The bytes do not depend on the other members.
func (l *Learner) Save(w io.Writer, from, to int) error {
	if err := l.arena.Do(l.replay.upload); err != nil {
		return err
	}
	floats, ints := saver[float32](l.arena, w), saver[int64](l.arena, w)
	for member := from; member < to; member++ {
		err := binary.Write(w, binary.LittleEndian, []int64{int64(l.updates), int64(l.replay.added[member])})
		if err != nil {
			return err
		}
		if err := l.visit(member, floats, ints); err != nil {
			return err
		}
	}
	return nil
}

// Restore reads what Save wrote into a range of a new learner's members, which may lie elsewhere
// in its population. All its members must have had the same number of updates.
func (l *Learner) Restore(r io.Reader, from, to int) error {
	floats, ints := restorer[float32](l.arena, r), restorer[int64](l.arena, r)
	for member := from; member < to; member++ {
		counts := make([]int64, 2)
		if err := binary.Read(r, binary.LittleEndian, counts); err != nil {
			return err
		}
		if min(counts[0], counts[1]) < 0 {
			return errors.New("a count is negative")
		}
		l.updates, l.replay.added[member] = int(counts[0]), int(counts[1])
		if err := l.visit(member, floats, ints); err != nil {
			return err
		}
	}
	return l.arena.Do(l.replay.noteFilled)
}

// A mover copies some consecutive values of a tensor, in or out.
type mover func(t torch.Tensor, at, count int) error

// transfer moves long stretches a chunk at a time, and keeps the first error.
type transfer struct{ err error }

func (t *transfer) move(with mover, tensor torch.Tensor, at, count int) {
	for end := at + count; at < end && t.err == nil; at += chunkLength {
		t.err = with(tensor, at, min(chunkLength, end-at))
	}
}

// visitNetworks gives a mover a member's weights, target weights and optimiser, in the order of the stored format.
func (p *population) visitNetworks(member int, t *transfer, floats mover) {
	for _, flat := range []torch.Tensor{p.online.Flat, p.target.Flat, p.optimiser.Mean, p.optimiser.Square} {
		for _, s := range p.config.shape().Spans() {
			t.move(floats, flat, s.WeightsAt+member*s.In*s.Out, s.In*s.Out)
			t.move(floats, flat, s.BiasesAt+member*s.Out, s.Out)
		}
	}
}

// visit gives the movers each stretch that belongs to a member, in the order of the stored format.
func (l *Learner) visit(member int, floats, ints mover) error {
	c, r, t := &l.config, l.replay, new(transfer)
	l.visitNetworks(member, t, floats)
	first, rows := member*c.Replay, min(r.added[member], c.Replay)
	for _, column := range r.floatColumns() {
		t.move(floats, column.table, first*column.width, rows*column.width)
	}
	t.move(ints, r.actions.table, first*r.actions.width, rows*r.actions.width)
	t.move(ints, r.sampler.Random, member*c.Batch, c.Batch)
	return t.err
}

// Save is as for a Learner. The tables are not saved, since the job makes them again.
func (l *TableLearner) Save(w io.Writer, from, to int) error {
	if err := binary.Write(w, binary.LittleEndian, int64(l.updates)); err != nil {
		return err
	}
	return l.visit(from, to, saver[float32](l.arena, w), saver[int64](l.arena, w))
}

// Restore is as for a Learner.
func (l *TableLearner) Restore(r io.Reader, from, to int) error {
	var updates int64
	if err := binary.Read(r, binary.LittleEndian, &updates); err != nil {
		return err
	}
	l.updates = int(updates)
	return l.visit(from, to, restorer[float32](l.arena, r), restorer[int64](l.arena, r))
}

func (l *TableLearner) visit(from, to int, floats, ints mover) error {
	t := new(transfer)
	for member := from; member < to; member++ {
		l.visitNetworks(member, t, floats)
		t.move(ints, l.sampler.Random, member*l.config.Batch, l.config.Batch)
	}
	return t.err
}

func saver[T float32 | int64](arena *torch.Arena, w io.Writer) mover {
	values := make([]T, chunkLength)
	var encoded []byte
	return func(t torch.Tensor, at, count int) (err error) {
		err = arena.Do(func() { torch.ReadAt(t, at, values[:count]) })
		if err != nil {
			return err
		}
		encoded, err = binary.Append(encoded[:0], binary.LittleEndian, values[:count])
		if err != nil {
			return err
		}
		_, err = w.Write(encoded)
		return err
	}
}

func restorer[T float32 | int64](arena *torch.Arena, r io.Reader) mover {
	values := make([]T, chunkLength)
	return func(t torch.Tensor, at, count int) error {
		if err := binary.Read(r, binary.LittleEndian, values[:count]); err != nil {
			return err
		}
		return arena.Do(func() { torch.WriteAt(t, at, values[:count]) })
	}
}

// Learned is finished networks, in a form that a checkpoint's state can hold.
type Learned []*trainer.Network

type networkValues struct {
	Offset, Scale []float32
	Layers        []trainer.Layer
}

// GobEncode implements gob.GobEncoder.
func (l Learned) GobEncode() ([]byte, error) {
	all := make([]networkValues, len(l))
	for i, network := range l {
		all[i].Offset, all[i].Scale, all[i].Layers = network.Values()
	}
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(all)
	return encoded.Bytes(), err
}

// GobDecode implements gob.GobDecoder.
func (l *Learned) GobDecode(encoded []byte) error {
	var all []networkValues
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&all); err != nil {
		return err
	}
	*l = nil
	for _, values := range all {
		network, err := trainer.NewNetwork(values.Offset, values.Scale, values.Layers)
		if err != nil {
			return err
		}
		*l = append(*l, network)
	}
	return nil
}
