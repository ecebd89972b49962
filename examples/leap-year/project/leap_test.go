package leap

import "testing"

func TestOrdinaryYears(t *testing.T) {
	if !IsLeap(2024) || IsLeap(2025) {
		t.Error("2024 is a leap year, and 2025 is not")
	}
}

func TestCenturies(t *testing.T) {
	if IsLeap(1900) || !IsLeap(2000) {
		t.Error("2000 is a leap year, and 1900 is not")
	}
}
