//go:build !unix

package checker

import "io/fs"

// hasHardLinks cannot tell, since a FileInfo has no count of links here.
func hasHardLinks(fs.FileInfo) bool { return false }
