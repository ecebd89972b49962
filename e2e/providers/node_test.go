//go:build linux

package providers_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/dockertest"
)

const (
	nodeName = "stand-in"
	// apiPort is where a Pod is told that the API server is, on its own loopback. Nothing listens there,
	// which is what an enforced NetworkPolicy looks like, unless the Pod has the label openNetwork.
	apiPort     = "6443"
	openNetwork = "test/open-network"
	// slowStart marks a Pod for which an autoscaler adds a node, and whose first pull is throttled.
	slowStart = "test/slow-start"
)

// node stands in for a scheduler and a kubelet. It runs a Pod's containers with Docker, as the Pod
// describes them, and serves exec with the code that container runtimes use.
type node struct {
	api     *apiServer
	engine  *dockertest.Engine
	dir     string
	work    sync.WaitGroup
	proceed chan bool // Lets a Pod with slowStart take its next step.
	pods    sync.Map  // By name, a *nodePod.
}

type nodePod struct {
	*corev1.Pod
	deleted  context.Context
	markGone context.CancelFunc
	network  string // The container whose network the later ones join.
}

func startNode(t *testing.T, api *apiServer, engine *dockertest.Engine, namespace string) *node {
	n := &node{api: api, engine: engine, dir: TempDir(t), proceed: make(chan bool, 2)}
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		options := &remotecommand.Options{Stdin: query.Get("input") == "1", Stdout: query.Get("output") == "1", Stderr: query.Get("error") == "1"}
		if !strings.HasPrefix(r.URL.Path, "/exec/") { // As under gVisor, no port can be forwarded.
			http.NotFound(w, r)
			return
		}
		pod, container := path.Base(path.Dir(r.URL.Path)), path.Base(r.URL.Path)
		remotecommand.ServeExec(w, r, n, pod, "", container, query["command"], options, time.Hour, time.Minute, remotecommand.SupportedStreamingProtocols)
	}))
	t.Cleanup(kubelet.Close)
	must(t, api.call("POST /api/v1/nodes", corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)}},
	}}, nil))
	ctx, stop := context.WithCancel(context.Background())
	changes, err := api.open(ctx, "GET /api/v1/namespaces/"+namespace+"/pods?watch=true&resourceVersion=0", nil)
	must(t, err)
	t.Cleanup(func() { stop(); close(n.proceed); n.work.Wait() })
	n.work.Go(func() {
		defer changes.Close()
		for decoder := json.NewDecoder(changes); ; {
			var change struct {
				Type   string
				Object corev1.Pod
			}
			if err := decoder.Decode(&change); err != nil {
				if ctx.Err() == nil {
					t.Errorf("the node's watch ended: %v", err)
				}
				return
			}
			pod := &nodePod{Pod: &change.Object}
			if change.Type == "ADDED" {
				pod.deleted, pod.markGone = context.WithCancel(ctx)
				n.pods.Store(pod.Name, pod)
				n.work.Go(func() {
					if err := n.keep(pod); err != nil && pod.deleted.Err() == nil {
						t.Errorf("the node failed the Pod %s: %v", pod.Name, err)
					}
				})
			} else if known, _ := n.pods.Load(pod.Name); change.Type == "DELETED" || pod.DeletionTimestamp != nil {
				known.(*nodePod).markGone()
			}
		}
	})
	return n
}

func (p *nodePod) path() string { return "/api/v1/namespaces/" + p.Namespace + "/pods/" + p.Name }

func (n *node) report(pod *nodePod, status corev1.PodStatus) {
	// It fails only for a Pod that has been deleted.
	_ = n.api.call("PATCH "+pod.path()+"/status", Order{"metadata": Order{"uid": pod.UID}, "status": status}, nil)
}

// keep takes a Pod from its scheduling to its deletion.
func (n *node) keep(pod *nodePod) error {
	if pod.Labels[slowStart] != "" {
		n.report(pod, corev1.PodStatus{Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.",
		}}})
		if !<-n.proceed {
			return nil
		}
	}
	err := n.api.call("POST "+pod.path()+"/binding", corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: nodeName}}, nil)
	if err == nil {
		err = n.run(pod)
	}
	if err == nil {
		<-pod.deleted.Done()
	}
	_ = n.api.call("DELETE "+pod.path(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}, nil)
	return err
}

func (n *node) run(pod *nodePod) error {
	docker, ctx := n.engine.Client, context.Background()
	for _, c := range append(pod.Spec.InitContainers, pod.Spec.Containers[0]) {
		name, isInit := string(pod.UID)+"-"+c.Name, c.Name != pod.Spec.Containers[0].Name
		report := func(phase corev1.PodPhase, state corev1.ContainerState) {
			status := corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: c.Name, Image: c.Image, State: state}}}
			if isInit {
				status.InitContainerStatuses, status.ContainerStatuses = status.ContainerStatuses, nil
			}
			n.report(pod, status)
		}
		if !isInit && pod.Labels[slowStart] != "" {
			report(corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "pull QPS exceeded"}})
			<-n.proceed
		}
		config, host, err := n.translate(pod, c)
		if err == nil {
			_, err = docker.ContainerCreate(ctx, config, host, nil, nil, name)
		}
		if errdefs.IsNotFound(err) {
			report(corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: err.Error()}})
			return nil
		} else if err != nil {
			return err
		}
		defer docker.ContainerRemove(ctx, name, container.RemoveOptions{Force: true}) //nolint:errcheck // The engine goes with the test.
		if err := docker.ContainerStart(ctx, name, container.StartOptions{}); err != nil {
			return err
		}
		if c.RestartPolicy != nil { // A sidecar.
			pod.network = cmp.Or(pod.network, name)
			continue
		}
		if !isInit && pod.Labels[openNetwork] != "" {
			var listener net.Listener
			if err := n.engine.InNetworkOf(ctx, pod.network, func() (err error) { listener, err = net.Listen("tcp", "127.0.0.1:"+apiPort); return err }); err != nil {
				return err
			}
			defer listener.Close()
		}
		if !isInit {
			report(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
		}
		exited, failed := docker.ContainerWait(pod.deleted, name, container.WaitConditionNotRunning)
		select {
		case <-failed:
			return nil
		case exit := <-exited:
			if isInit && exit.StatusCode == 0 {
				continue
			}
			end, phase := n.ending(name), corev1.PodFailed
			if end.ExitCode = int32(exit.StatusCode); end.ExitCode == 0 {
				phase = corev1.PodSucceeded
			} else if end.ExitCode == 137 { // Nothing else here kills a container, and Docker's own flag can come late.
				end.Reason = "OOMKilled"
			}
			report(phase, corev1.ContainerState{Terminated: end})
			return nil
		}
	}
	return nil
}

func (n *node) ending(name string) *corev1.ContainerStateTerminated {
	end := &corev1.ContainerStateTerminated{Reason: "Error", FinishedAt: metav1.Now()}
	if log, err := n.engine.Client.ContainerLogs(context.Background(), name, container.LogsOptions{ShowStderr: true}); err == nil {
		defer log.Close()
		var text strings.Builder
		_, _ = stdcopy.StdCopy(&text, &text, log)
		end.Message = text.String()
	}
	return end
}

func (n *node) translate(pod *nodePod, c corev1.Container) (*container.Config, *container.HostConfig, error) {
	security, memory := pod.Spec.SecurityContext, c.Resources.Limits.Memory().Value()
	config := &container.Config{
		Image: c.Image, Entrypoint: c.Command, Cmd: c.Args, WorkingDir: c.WorkingDir, Hostname: pod.Spec.Hostname,
		User: fmt.Sprintf("%d:%d", *security.RunAsUser, *security.RunAsGroup), Env: []string{"KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=" + apiPort},
	}
	for _, v := range c.Env {
		config.Env = append(config.Env, v.Name+"="+v.Value)
	}
	host := &container.HostConfig{
		NetworkMode: "none", DNS: pod.Spec.DNSConfig.Nameservers, ExtraHosts: []string{pod.Spec.Hostname + ":127.0.0.1"}, Sysctls: map[string]string{},
		CapDrop: []string{string(c.SecurityContext.Capabilities.Drop[0])}, ReadonlyRootfs: *c.SecurityContext.ReadOnlyRootFilesystem,
		SecurityOpt: []string{fmt.Sprint("no-new-privileges=", !*c.SecurityContext.AllowPrivilegeEscalation)},
		Resources:   container.Resources{Memory: memory, MemorySwap: memory, CPUQuota: c.Resources.Limits.Cpu().MilliValue() * 100},
	}
	for _, s := range security.Sysctls {
		host.Sysctls[s.Name] = s.Value
	}
	if pod.network != "" {
		config.Hostname, host.DNS, host.ExtraHosts, host.Sysctls = "", nil, nil, nil
		host.NetworkMode = container.NetworkMode("container:" + pod.network)
	}
	for _, m := range c.VolumeMounts {
		for _, v := range pod.Spec.Volumes {
			dir := filepath.Join(n.dir, string(pod.UID), v.Name)
			switch {
			case v.Name != m.Name:
				continue
			case v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumMemory:
				host.ShmSize = memory
				continue
			case v.PersistentVolumeClaim != nil:
				var claim corev1.PersistentVolumeClaim
				if err := n.api.call("GET /api/v1/namespaces/"+pod.Namespace+"/persistentvolumeclaims/"+v.PersistentVolumeClaim.ClaimName, nil, &claim); err != nil {
					return nil, nil, err
				}
				dir = filepath.Join(n.dir, string(claim.UID))
			}
			if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chown(dir, 0, int(*security.FSGroup)), os.Chmod(dir, 0o775|os.ModeSetgid)); err != nil {
				return nil, nil, err
			}
			host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: filepath.Join(dir, m.SubPath), Target: m.MountPath, ReadOnly: m.ReadOnly})
		}
	}
	return config, host, nil
}

// ExecInContainer implements remotecommand.Executor.
func (n *node) ExecInContainer(ctx context.Context, name, _, containerName string, argv []string, stdin io.Reader, stdout, stderr io.WriteCloser, _ bool, _ <-chan remotecommand.TerminalSize, _ time.Duration) error {
	pod, _ := n.pods.Load(name)
	docker, options := n.engine.Client, container.ExecOptions{Cmd: argv, AttachStdin: true, AttachStdout: true, AttachStderr: true}
	made, err := docker.ContainerExecCreate(ctx, string(pod.(*nodePod).UID)+"-"+containerName, options)
	if err != nil {
		return err
	}
	streams, err := docker.ContainerExecAttach(ctx, made.ID, container.ExecAttachOptions{})
	if err != nil {
		return err
	}
	defer streams.Close()
	go func() {
		_, _ = io.Copy(streams.Conn, stdin)
		_ = streams.CloseWrite()
	}()
	_, _ = stdcopy.StdCopy(stdout, stderr, streams.Reader)
	ended, err := docker.ContainerExecInspect(context.WithoutCancel(ctx), made.ID)
	if err == nil && ended.ExitCode != 0 { // There is an error if the Pod has gone.
		return utilexec.CodeExitError{Err: errors.New("it failed"), Code: ended.ExitCode}
	}
	return nil
}
