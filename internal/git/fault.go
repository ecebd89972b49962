package git

import (
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/drydock/drydock/internal/sandbox/egress"
)

// Fault is a reason that a remote will go on failing until someone changes something.
type Fault int

// The faults.
const (
	Denied    Fault = iota + 1 // it wants credentials, or other ones
	NotFound                   // there is no such host or repository, or it is hidden
	Untrusted                  // its certificate or host key is not known
	Unusable                   // the address rules or the settings rule it out
)

// RemoteError is a lasting failure to use a remote. Any other failure may pass.
type RemoteError struct {
	Fault Fault
	Err   error
}

func (e *RemoteError) Error() string { return e.Err.Error() }
func (e *RemoteError) Unwrap() error { return e.Err }

// symptoms are what git, curl and ssh say in the C locale, lower-cased. Git's exit code is 128 for all.
var symptoms = []struct {
	fault   Fault
	phrases []string
}{
	{Untrusted, []string{"host key verification failed", "certificate verification failed", "ssl certificate problem", "does not match target host", "no alternative certificate subject name"}},
	{Denied, []string{"authentication failed", "could not read username", "could not read password", "permission denied (", "error: 401", "error: 403", "access denied", "too many authentication failures"}},
	{NotFound, []string{
		"' not found", "repository not found", "error: 404", "error: 410", "could not be found", "not appear to be a git repository",
		"is this a git repository?", "unable to update url base from redirection", "name or service not known",
	}},
	{Unusable, []string{"not supported or disabled in libcurl", "' not allowed", "cannot run ssh", "ssh: not found"}},
}

// Classify returns a failure of git or of an HTTP request as a *RemoteError if it will last. It drops
// a request's URL, which may be signed.
func Classify(err error) error {
	if e, ok := err.(*url.Error); ok { //nolint:errorlint // an outer error has the URL in its text already
		err = e.Err
	}
	if _, ok := errors.AsType[*RemoteError](err); ok {
		return err
	}
	if refused, ok := errors.AsType[*egress.RefusedError](err); ok {
		return &RemoteError{Unusable, refused}
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return &RemoteError{NotFound, dns}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &RemoteError{Untrusted, err}
	}
	if e, ok := errors.AsType[*Error](err); ok {
		said := strings.ToLower(e.Stderr)
		for _, s := range symptoms {
			for _, phrase := range s.phrases {
				if strings.Contains(said, phrase) {
					return &RemoteError{s.fault, err}
				}
			}
		}
	}
	return err
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*egress.RefusedError](err)
	return ok
}
