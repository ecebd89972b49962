//go:build !linux

package oci

import "errors"

// Only Linux has overlays, so nothing is unpacked anywhere else.

func setOpaque(int) error            { return errors.ErrUnsupported }
func isOpaque(string) bool           { return false }
func makeWhiteout(int, string) error { return errors.ErrUnsupported }
