package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
)

const (
	day       = 24 * time.Hour
	maxLeaves = 1024
)

// Authority is the installation's certificate authority. Only boxes trust it.
type Authority struct {
	dir  string
	cert *x509.Certificate
	key  any

	mu      sync.Mutex
	leafKey *ecdsa.PrivateKey
	leaves  map[string]*tls.Certificate
}

// LoadAuthority reads the authority in dir, and creates it if there is none. Processes that do so
// at the same time get the same one.
func LoadAuthority(dir string) (*Authority, error) {
	file := filepath.Join(dir, "authority.pem")
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createAuthority(file); err == nil {
			data, err = os.ReadFile(file)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("load the proxy's certificate authority: %w", err)
	}
	pair, err := tls.X509KeyPair(data, data)
	if err != nil {
		return nil, fmt.Errorf("load the proxy's certificate authority: %w; delete %s to have a new one made", err, file)
	}
	return &Authority{dir: dir, cert: pair.Leaf, key: pair.PrivateKey, leaves: map[string]*tls.Certificate{}}, nil
}

func createAuthority(file string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Drydock"}, CommonName: "Drydock proxy " + rand.Text()[:8]},
		NotBefore:             time.Now().Add(-day),
		NotAfter:              time.Now().AddDate(20, 0, 0),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return createOnce(file, append(encodeCertificate(certDER), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})...))
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// createOnce makes file appear whole, with mode 0600, unless another process got there first.
func createOnce(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if err := atomicfile.Create(file, 0o600, atomicfile.Bytes(data)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// leaf returns a certificate for host.
func (a *Authority) leaf(host string) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if cert := a.leaves[host]; cert != nil && time.Until(cert.Leaf.NotAfter) > day {
		return cert, nil
	}
	cert, err := a.issue(host)
	if err != nil {
		return nil, fmt.Errorf("issue a certificate for %s: %w", host, err)
	}
	if len(a.leaves) >= maxLeaves {
		clear(a.leaves)
	}
	a.leaves[host] = cert
	return cert, nil
}

func (a *Authority) issue(host string) (_ *tls.Certificate, err error) {
	if a.leafKey == nil {
		if a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, err
		}
	}
	public, err := a.leafKey.PublicKey.Bytes()
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256(public)
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Drydock"}},
		SubjectKeyId:          id[:20],
		NotBefore:             time.Now().Add(-day),
		NotAfter:              time.Now().Add(30 * day),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if len(host) <= 64 { // the longest common name that X.509 allows
		template.Subject.CommonName = host
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, a.leafKey.Public(), a.key)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey, Leaf: parsed}, err
}
