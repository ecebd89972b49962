//go:build !linux

package files

import "io/fs"

func stamp(info fs.FileInfo) int64 { return info.ModTime().UnixNano() }

func changeTime(info fs.FileInfo) int64 { return info.ModTime().UnixNano() }

func onOverlay(string) bool { return false }
