package codec

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// tryLockFolder opens a file that nobody else may open, since Windows cannot lock a folder.
// The system deletes the file when it is closed, also if the process is killed.
func tryLockFolder(folder string) (release func(), err error) {
	const noSharing, flags = 0, windows.FILE_ATTRIBUTE_HIDDEN | windows.FILE_FLAG_DELETE_ON_CLOSE
	name, err := windows.UTF16PtrFromString(filepath.Join(folder, ".onnxtui.lock"))
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, noSharing, nil, windows.OPEN_ALWAYS, flags, 0)
	switch {
	// Access is denied while the file is being deleted.
	case errors.Is(err, windows.ERROR_SHARING_VIOLATION), errors.Is(err, windows.ERROR_ACCESS_DENIED):
		return nil, errLocked
	case err != nil:
		return func() {}, nil // the lock file cannot be created here, so the save continues without a lock
	}
	return func() { _ = windows.CloseHandle(handle) }, nil
}
