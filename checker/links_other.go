//go:build !unix

package checker

import "io/fs"

// hasHardLinks always reports false, because a FileInfo has no link count on this system.
func hasHardLinks(fs.FileInfo) bool { return false }
