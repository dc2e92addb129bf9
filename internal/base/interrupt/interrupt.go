// Package interrupt stops waiting for work that cannot stop itself at once.
package interrupt

import "context"

// Run returns the work's result, or the context's error as soon as that ends. The work then runs on unheard, so it must
// change nothing, and write no file. A panic in work that is still awaited goes on in the caller.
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
