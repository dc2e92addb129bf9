package eval

import (
	"fmt"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/memory"
	"onnxtui/model"
)

// A budget accounts for the memory of a run, and reuses what nothing holds any more.
type budget struct {
	limit    int64
	held     int64 // by the values in frames, and the weights that are kept or read ahead
	reserved int64 // by the nodes that are running

	// holders counts the slots that share an array's data, so that a Reshape costs nothing.
	holders map[array.Identity]int

	pool   *array.Pool
	reuses bool
	loans  []*array.Array // what the running nodes hold

	// shed gives up the memory that only saves time.
	shed func()
}

// An array of fewer than smallestShared bytes counts once for each slot that holds it, which is quicker than finding out.
const smallestShared = 4 << 10

// mostSpare is how much unused memory may always wait to be reused.
const mostSpare = 64 << 20

func newBudget(limit int64) *budget {
	return &budget{limit: memory.Limit(limit), holders: map[array.Identity]int{}, pool: new(array.Pool), shed: func() {}}
}

// hold counts one more slot that holds a value, or with -1 one fewer.
func (b *budget) hold(v array.Value, change int) {
	a, isArray := v.(*array.Array)
	if v == nil {
		return
	} else if !isArray {
		array.Each(v, func(item *array.Array) {
			b.held += int64(change) * item.Bytes()
			b.pool.Disown(item)
		})
		return
	}
	b.pool.Hold(a, change)
	if bytes := a.Bytes(); bytes < smallestShared {
		b.held += int64(change) * bytes
		return
	}
	id := a.Identity()
	before := b.holders[id]
	if before == 0 || before+change == 0 {
		b.held += int64(change) * a.Bytes()
	}
	if b.holders[id] = before + change; before+change == 0 {
		delete(b.holders, id)
	}
}

// reserve's error continues a sentence about what is needed.
func (b *budget) reserve(bytes int64) error {
	if bytes > b.limit-b.held-b.reserved {
		b.shed()
	}
	if inUse := b.held + b.reserved; bytes > b.limit-inUse {
		return fmt.Errorf("needs %s, which with the %s in use %w of %s",
			display.Bytes(bytes), display.Bytes(inUse), ErrMemory, display.Bytes(b.limit))
	}
	b.reserved += bytes
	return nil
}

// hasRoomFor reports whether so much memory may be spent on saving time.
func (b *budget) hasRoomFor(bytes int64) bool { return bytes < b.limit/2-b.held-b.reserved }

// borrow returns an array that is valid until the running node is done, and then for as long as it is held.
// Its elements are zeros only if the result says so.
func (b *budget) borrow(elem model.Elem, shape array.Shape) (a *array.Array, isZero bool, err error) {
	if err := b.reserve(array.BytesFor(elem, shape)); err != nil {
		return nil, false, err
	}
	if !b.reuses {
		return array.New(elem, shape...), true, nil
	}
	a, isZero = b.pool.New(elem, shape...)
	b.loans = append(b.loans, a)
	if inUse := b.held + b.reserved; isZero {
		b.pool.Trim(min(max(mostSpare, 2*inUse), b.limit-inUse))
	}
	return a, isZero, nil
}

// lend holds a value for the running node.
func (b *budget) lend(v array.Value) {
	array.Each(v, func(a *array.Array) {
		b.pool.Hold(a, 1)
		b.loans = append(b.loans, a)
	})
}

// disown makes a value valid for good.
func (b *budget) disown(v array.Value) { array.Each(v, b.pool.Disown) }

// A mark is how much the running nodes had at some moment.
type mark struct {
	reserved int64
	loans    int
}

func (b *budget) mark() mark { return mark{b.reserved, len(b.loans)} }

// rewind takes back what was reserved and borrowed since a mark.
func (b *budget) rewind(m mark) {
	for _, a := range b.loans[m.loans:] {
		b.pool.Hold(a, -1)
	}
	clear(b.loans[m.loans:])
	b.reserved, b.loans = m.reserved, b.loans[:m.loans]
}
