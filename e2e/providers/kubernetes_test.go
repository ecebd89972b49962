//go:build linux

package providers_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/kubernetes"
	"github.com/drydock/drydock/internal/sandbox/portable"
	"github.com/drydock/drydock/internal/sandbox/sandboxtest"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const (
	runtimeImage = "runtime:test"
	podsPath     = "/api/v1/namespaces/" + sandboxes + "/pods"
	claimsPath   = "/api/v1/namespaces/" + sandboxes + "/persistentvolumeclaims"
)

// cluster has the chart installed, and reaches it as the chart's executor would.
type cluster struct {
	*apiServer
	*kubernetes.Cluster
	env []string
}

func TestKubernetes(t *testing.T) {
	engine, api := dockertest.Start(t), startAPIServer(t)
	// This is also how macOS gets its runtime.
	program, err := portable.Compile(t.Context(), runtime.GOARCH, t.TempDir())
	must(t, err)
	engine.Import(t, runtimeImage, dockertest.Image{Programs: map[string]string{"/drydock-runtime": program}, Changes: []string{`ENTRYPOINT ["/drydock-runtime"]`}})
	engine.Import(t, "suite", dockertest.Image{Busybox: true, Programs: sandboxtest.Programs(t)})
	install(t, api, "--set", "image="+runtimeImage+",sandboxes.image="+dockertest.Busybox)
	node := startNode(t, api, engine, sandboxes)

	executor := podsOf(t, api)["executor"]
	env, kubeconfig := environment(t, api, executor), api.kubeconfigOf(system, executor.ServiceAccountName)
	c := cluster{apiServer: api, env: []string{"KUBECONFIG=" + kubeconfig}}
	for _, name := range []string{"PROVIDER", "NAMESPACE", "INSTALLATION", "RUNTIME_IMAGE", "IMAGE", "ALLOW_OPEN_NETWORK"} {
		c.env = append(c.env, "DRYDOCK_"+name+"="+env["DRYDOCK_"+name])
	}
	c.Cluster, err = kubernetes.Connect(kubernetes.Config{Kubeconfig: kubeconfig, Namespace: env["DRYDOCK_NAMESPACE"], Installation: env["DRYDOCK_INSTALLATION"]})
	must(t, err)

	t.Run("admission", func(t *testing.T) { chartPassesAdmission(t, api) })
	t.Run("privileges", func(t *testing.T) { chartGrantsTheLeast(t, api) })
	t.Run("nats", func(t *testing.T) { chartConfiguresNATS(t, api) })
	t.Run("together", func(t *testing.T) {
		t.Run("open network", c.openNetwork)
		sandboxtest.Run(t, c.provider("suite", order.Resources{}))
	})
	t.Run("slow start", func(t *testing.T) { c.slowStart(t, node) })
	t.Run("failures", c.failures)
	t.Run("sweep", c.sweep)
	t.Run("agent", c.agent)
	t.Run("server", c.server)
	t.Run("roaming", c.roaming)
	t.Run("services", func(t *testing.T) { c.services(t, engine) })
	c.awaitNoPods(t)
	t.Run("upgrade", func(t *testing.T) { chartUpgrades(t, api) })
}

func (c cluster) provider(image string, r order.Resources) sandbox.Provider {
	return c.Provider(order.Sandbox{Container: order.Container{Image: image}, Resolved: &order.Placement{Connection: order.Connection{RuntimeImage: runtimeImage}, Resources: r}}, sandbox.Supplies{})
}

func (c cluster) awaitNoPods(t *testing.T) {
	Eventually(t, "no Pod is left", func() bool { return c.count(podsPath) == 0 })
}

func (c cluster) onlyPod(t *testing.T) corev1.Pod {
	var list corev1.PodList
	Eventually(t, "there is one Pod", func() bool { return c.call("GET "+podsPath, nil, &list) == nil && len(list.Items) == 1 })
	return list.Items[0]
}

func refused(t *testing.T, provider sandbox.Provider, want ...string) {
	t.Helper()
	box, err := sandbox.Open(t.Context(), provider, sandbox.Spec{Dir: t.TempDir()})
	if err == nil {
		t.Fatalf("it started, and should have said %q: %v", want, box.Close())
	}
	Contains(t, err.Error(), want...)
}

func (c cluster) openNetwork(t *testing.T) {
	t.Parallel()
	refused(t, c.provider("suite", order.Resources{PodOverrides: Order{"metadata": Order{"labels": Order{openNetwork: "yes"}}}}), "does not enforce the sandbox's NetworkPolicy")
}

func (c cluster) slowStart(t *testing.T, n *node) {
	var log []string
	supplies := sandbox.Supplies{Logf: func(format string, args ...any) {
		log = append(log, fmt.Sprintf(format, args...))
		n.proceed <- true
	}}
	slow := order.Resources{PodOverrides: Order{"metadata": Order{"labels": Order{slowStart: "yes"}}}}
	placed := &order.Placement{Connection: order.Connection{RuntimeImage: runtimeImage}, Resources: slow}
	provider := c.Provider(order.Sandbox{Container: order.Container{Image: "suite"}, Resolved: placed}, supplies)
	sandboxtest.NewFixture(t, provider).Open(sandbox.Spec{}).Sh("true")
	Contains(t, JSON(log), "Unschedulable", "node affinity/selector", "pull QPS exceeded")
}

func (c cluster) failures(t *testing.T) {
	refused(t, c.provider("missing:1", order.Resources{}), "ErrImagePull", "missing:1")

	f := sandboxtest.NewFixture(t, c.provider("suite", order.Resources{}))
	c.awaitNoPods(t)
	box := f.Open(sandbox.Spec{})
	pod := c.onlyPod(t)
	if pod.Spec.Containers[0].Resources.Requests.StorageEphemeral().IsZero() {
		t.Error("the Pod asks for no storage")
	}
	if len(pod.Spec.Volumes) != 3 || c.count("/apis/networking.k8s.io/v1/namespaces/"+sandboxes+"/networkpolicies") != 1 {
		t.Errorf("want no token's volume, and a NetworkPolicy: %+v", pod.Spec.Volumes)
	}
	must(t, c.call("POST "+podsPath+"/"+pod.Name+"/eviction", Order{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": Order{"name": pod.Name}}, nil))
	_, _, err := box.Try("sleep 1000")
	Contains(t, err.Error(), "lost the sandbox's runtime", "Evicted")

	// With no process but the runtime, that is what the kernel kills.
	box = f.Open(sandbox.Spec{Limits: sandbox.Limits{Memory: 32 << 20}})
	err = box.Remove(t.Context(), sandbox.Tmp, []string{string(make([]byte, 40<<20))})
	Contains(t, err.Error(), "OOMKilled")
	must(t, box.Close())

	quotas := "/api/v1/namespaces/" + sandboxes + "/resourcequotas"
	must(t, c.call("POST "+quotas, Order{"metadata": Order{"name": "none"}, "spec": Order{"hard": Order{"pods": 0}}}, nil))
	must(t, c.call("PATCH "+quotas+"/none/status", Order{"status": Order{"hard": Order{"pods": 0}, "used": Order{"pods": 0}}}, nil))
	trial := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: pod.Spec}
	admits := func() bool { return c.call("POST "+podsPath+"?dryRun=All", trial, nil) == nil }
	Eventually(t, "the quota holds", func() bool { return !admits() })
	refused(t, f.Provider, "exceeded quota")
	must(t, c.call("DELETE "+quotas+"/none", nil, nil))
	Eventually(t, "the quota is lifted", admits)
}

func (c cluster) sweep(t *testing.T) {
	c.awaitNoPods(t)
	u := NewUser(t)
	u.Env = c.env
	p := u.StartRun(Script(Repo(t, Files{"a": ""}), `trap '' TERM HUP; echo working$((1+1)); sleep 1000`, Order{"checks": Checks()}))
	p.Await("working2")
	orphan := c.onlyPod(t)
	live := sandboxtest.NewFixture(t, c.provider("suite", order.Resources{})).Open(sandbox.Spec{})
	_ = p.Process.Signal(os.Kill)
	p.Wait()
	Eventually(t, "the box ends with its worker", func() bool {
		return c.call("GET "+podsPath+"/"+orphan.Name, nil, &orphan) == nil && orphan.Status.Phase == corev1.PodSucceeded
	})
	orphan.Status.ContainerStatuses[0].State.Terminated.FinishedAt.Time = time.Now().Add(-time.Hour)
	must(t, c.call("PUT "+podsPath+"/"+orphan.Name+"/status", orphan, nil))

	other, err := kubernetes.Connect(kubernetes.Config{Kubeconfig: c.kubeconfig(c.admin), Namespace: sandboxes, Installation: "other"})
	must(t, err)
	if must(t, other.Sweep(context.Background())); c.count(podsPath) != 2 {
		t.Error("another installation swept it")
	}
	u.Must("gc")
	if c.onlyPod(t).Name == orphan.Name || live.Sh("echo alive") != "alive" {
		t.Error("the wrong Pod was swept")
	}
}

func (c cluster) server(t *testing.T) {
	u := NewUser(t)
	u.Env = c.env
	Contains(t, u.Must("doctor"), "namespace "+sandboxes, "a sandbox starts from busybox:test")
	s := u.Serve()
	admin := s.Remote(AdminToken)
	admin.Must("provider", "add", "pods", "--type", "kubernetes", "--namespace", sandboxes)
	backend := Order{"workdir": "/app", "pvc_size": "1Gi", "storage_class": "fast", "memory_limit": "256Mi", "pod_overrides": Order{"spec": Order{"dnsPolicy": "Default"}}}
	template := Order{"id": "t", "provider_id": "pods", "backend": backend, "files": []Order{inline("a.txt", "1\n")}}
	Contains(t, admin.Drydock("template", "add", file(t, "t.json", template)).Stderr, "backend.pod_overrides.spec.dnsPolicy: cannot be changed")
	backend["pod_overrides"] = Order{"spec": Order{"containers": []Order{{"name": "sandbox", "env": []Order{{"name": "FLAVOUR", "value": "mint"}}}}}}
	backend["extra_volumes"], backend["extra_volume_mounts"] = []Order{{"name": "scratch", "emptyDir": Order{}}}, []Order{{"name": "scratch", "mountPath": "/scratch"}}
	admin.Must("template", "add", file(t, "t.json", template))
	r := admin.Run(Script(Repo(t, Files{"a": ""}), `touch /scratch/x; echo $FLAVOUR $(pwd) >a`, Order{"template": "t", "checks": Checks("grep 'mint /app' a")})).Want(run.Passed, "")
	Contains(t, r.Files()["changes.patch"], "+mint /app")

	workspaceLives(t, s, "t", func() {
		var claims corev1.PersistentVolumeClaimList
		must(t, c.call("GET "+claimsPath, nil, &claims))
		if spec := claims.Items[0].Spec; spec.Resources.Requests.Storage().String() != "1Gi" || *spec.StorageClassName != "fast" || spec.AccessModes[0] != corev1.ReadWriteOnce {
			t.Errorf("the claim: %+v", spec)
		}
		s.Stop(syscall.SIGKILL)
	})
	if left := c.count(claimsPath); left != 0 {
		t.Errorf("%d claims are left", left)
	}
}
