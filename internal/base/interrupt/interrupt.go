// Package interrupt stops waiting for work that cannot stop itself at once.
package interrupt

import "context"

// Run returns the result of work, or the context's error as soon as ctx is done. In that case work continues in the
// background, so it must have no side effects. If work panics while Run is waiting, Run panics with the same value.
func Run[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var result T
	var err error
	ended := make(chan any, 1)
	go func() {
		defer func() { ended <- recover() }()
		result, err = work()
	}()
	select {
	case cause := <-ended:
		if cause != nil {
			panic(cause)
		}
		if ctx.Err() == nil {
			return result, err
		}
	case <-ctx.Done():
	}
	return none, ctx.Err()
}
