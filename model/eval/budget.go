package eval

import (
	"fmt"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/memory"
)

// A budget accounts for the memory of a run.
type budget struct {
	limit    int64
	held     int64 // by the values in frames
	reserved int64 // by the nodes that are running

	// holders counts the slots that share an array's data, so that a Reshape costs nothing.
	holders map[array.Identity]int
}

func newBudget(limit int64) *budget {
	return &budget{limit: memory.Limit(limit), holders: map[array.Identity]int{}}
}

// hold counts one more slot that holds a value, or with -1 one fewer.
func (b *budget) hold(v array.Value, change int) {
	a, isArray := v.(*array.Array)
	if !isArray {
		array.Each(v, func(item *array.Array) { b.held += int64(change) * item.Bytes() })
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
	if inUse := b.held + b.reserved; bytes > b.limit-inUse {
		return fmt.Errorf("needs %s, which with the %s in use %w of %s", display.Bytes(bytes), display.Bytes(inUse), ErrMemory, display.Bytes(b.limit))
	}
	b.reserved += bytes
	return nil
}

// isRoomy reports whether memory may be spent on saving time.
func (b *budget) isRoomy() bool { return b.held+b.reserved < b.limit/2 }
