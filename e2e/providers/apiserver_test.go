//go:build linux

package providers_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/internal/testkit/need"
)

// apiServer is kube-apiserver and etcd on loopback, with RBAC and Pod Security, and no controllers.
type apiServer struct {
	t        *testing.T
	url, dir string
	admin    string // A token.
	client   *http.Client
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startAPIServer(t *testing.T) *apiServer {
	need.Program(t, "helm")
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	port, etcd := backing.FreePort(t), fmt.Sprintf("http://127.0.0.1:%d", backing.FreePort(t))
	a := &apiServer{t: t, url: fmt.Sprintf("https://127.0.0.1:%d", port), admin: rand.Text()}
	a.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	a.dir = Write(t, t.TempDir(), Files{
		"tokens.csv": a.admin + ",admin,1,system:masters\n", "accounts.key": string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})),
	})
	start := func(program string, args ...string) (exited chan struct{}) {
		log, err := os.Create(a.dir + "/" + program + ".log")
		must(t, err)
		defer log.Close()
		cmd := exec.Command(need.Program(t, program), args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = a.dir, log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		started, exited := make(chan error), make(chan struct{})
		go func() {
			defer close(exited)
			runtime.LockOSThread() // Pdeathsig fires when this thread ends.
			started <- cmd.Start()
			_ = cmd.Wait()
		}()
		must(t, <-started)
		t.Cleanup(func() { _ = cmd.Process.Kill(); <-exited })
		return exited
	}
	start("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, fmt.Sprintf("--listen-peer-urls=http://127.0.0.1:%d", backing.FreePort(t)))
	exited := start("kube-apiserver", "--etcd-servers="+etcd, "--cert-dir=certs", "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--authorization-mode=RBAC", "--token-auth-file=tokens.csv",
		"--service-account-issuer=drydock-test", "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		// The cache waits for progress reports that an older etcd does not send.
		"--watch-cache=false",
		// Its finalizer is for a controller to remove.
		"--disable-admission-plugins=StorageObjectInUseProtection")
	Eventually(t, "the API server is ready", func() bool {
		select {
		case <-exited:
			t.Fatal(Sh(t, a.dir, "tail -n 20 *.log"))
		default:
		}
		return a.call("GET /readyz", nil, nil) == nil
	})
	return a
}

func (a *apiServer) open(ctx context.Context, route string, body any) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(route, " ")
	var content io.Reader
	if body != nil {
		content = strings.NewReader(JSON(body))
	}
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.admin)
	if request.Header.Set("Content-Type", "application/json"); method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= 300 {
		defer response.Body.Close()
		why, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %s", route, why)
	}
	return response.Body, nil
}

// call makes a request as the administrator.
func (a *apiServer) call(route string, body, into any) error {
	answer, err := a.open(context.Background(), route, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if into == nil {
		return nil
	}
	return json.NewDecoder(answer).Decode(into)
}

func (a *apiServer) kubeconfig(token string) string {
	return file(a.t, "kubeconfig", Order{
		"current-context": "test", "contexts": []Order{{"name": "test", "context": Order{"cluster": "test", "user": "test"}}},
		"clusters": []Order{{"name": "test", "cluster": Order{"server": a.url, "certificate-authority": a.dir + "/certs/apiserver.crt"}}},
		"users":    []Order{{"name": "test", "user": Order{"token": token}}},
	})
}

// kubeconfigOf returns a kubeconfig for a service account.
func (a *apiServer) kubeconfigOf(namespace, account string) string {
	var answer struct{ Status struct{ Token string } }
	must(a.t, a.call("POST /api/v1/namespaces/"+namespace+"/serviceaccounts/"+account+"/token", Order{}, &answer))
	return a.kubeconfig(answer.Status.Token)
}

func (a *apiServer) helm(t *testing.T, args ...string) {
	cmd := exec.Command("helm", args...)
	cmd.Env = []string{"HOME=" + a.dir, "KUBECONFIG=" + a.kubeconfig(a.admin)}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("helm %v: %v: %s", args, err, output)
	}
}

// count returns how many objects a collection has.
func (a *apiServer) count(path string) int {
	var list struct{ Items []any }
	must(a.t, a.call("GET "+path, nil, &list))
	return len(list.Items)
}
