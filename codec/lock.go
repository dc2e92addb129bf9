package codec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A save holds a folder's lock only during its final check and renames, so a long wait means that the other process is stuck.
const lockTimeout, lockRetry = 30 * time.Second, 2 * time.Millisecond

var errLocked = errors.New("is locked by another program")

// lockFolders blocks all other saves, in any process, from committing to the folders of these outputs until unlock is
// called. The locks are taken in sorted order, to avoid deadlock.
func lockFolders(ctx context.Context, outputs []*output) (unlock func(), err error) {
	var folders []string
	for _, out := range outputs {
		path, err := canonical(out.path)
		if err != nil {
			return nil, err
		}
		folders = append(folders, filepath.Dir(path))
	}
	slices.Sort(folders)

	var locked []fs.FileInfo
	var releases []func()
	unlock = func() {
		for _, release := range releases {
			release()
		}
	}
	for _, folder := range slices.Compact(folders) {
		info, _ := os.Stat(folder) // if the folder is gone, the rename says so
		if slices.ContainsFunc(locked, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			continue // the same folder, on a case-insensitive file system
		}
		release, err := lockFolder(ctx, folder)
		if err != nil {
			unlock()
			return nil, err
		}
		locked, releases = append(locked, info), append(releases, release)
	}
	return unlock, nil
}

func lockFolder(ctx context.Context, folder string) (release func(), err error) {
	for timeout := time.After(lockTimeout); ; {
		if release, err = tryLockFolder(folder); err == nil {
			return release, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-timeout:
			return nil, fmt.Errorf("folder %s %w; let that program finish, or save in another folder", folder, err)
		case <-time.After(lockRetry):
		}
	}
}
