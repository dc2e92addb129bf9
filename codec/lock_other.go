//go:build !windows

package codec

import (
	"os"

	"github.com/gofrs/flock"
)

// tryLockFolder locks the folder itself, which leaves no file behind and ends with the process.
// A folder that cannot be locked, as on some network file systems, is saved to without a lock.
func tryLockFolder(folder string) (release func(), err error) {
	lock := flock.New(folder, flock.SetFlag(os.O_RDONLY))
	if locked, err := lock.TryLock(); !locked && err == nil {
		return nil, errLocked
	}
	return func() { _ = lock.Close() }, nil
}
