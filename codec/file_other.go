//go:build !linux && !darwin

package codec

import "io/fs"

func changeTime(info fs.FileInfo) int64 { return info.ModTime().UnixNano() }

func owner(fs.FileInfo) (uid, gid int) { return -1, -1 }
