package verifier

import "github.com/drydock/drydock/internal/verdict/check"

// missingService advises on a service, if a result shows that its tests found none. Otherwise it is empty.
func (v *verifier) missingService(result *check.Result) string {
	var served []int
	for _, s := range v.Services(v.snap) {
		served = append(served, s.Port)
	}
	if port := result.RefusedPort(served); port != 0 {
		return check.ServiceAdvice(port)
	}
	return ""
}

// offerService is the end of a message about checks that failed before the change too, for want of a service.
func (v *verifier) offerService(findings []check.Finding) string {
	for i, f := range findings {
		if advice := v.missingService(&f.Result); advice != "" && !v.baseline.Of(i).Clean() {
			return "; " + advice
		}
	}
	return ""
}
