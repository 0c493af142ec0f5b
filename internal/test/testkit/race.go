package testkit

import (
	"runtime/debug"
	"slices"
)

// RaceDetector reports whether the test was built with -race, which changes what is allocated.
func RaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
