package kubernetes

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

func podOf(t *testing.T, backend string) (*corev1.Pod, input.Problems) {
	t.Helper()
	s := order.Sandbox{Resolved: &order.Placement{Connection: order.Connection{AllowVolumes: []string{"cache"}}}}
	if _, err := input.Decode("", []byte(backend), &s.Resolved.Resources); err != nil {
		t.Fatal(err)
	}
	var ps input.Problems
	meta := metav1.ObjectMeta{Name: "p", Labels: (&Cluster{config: Config{Installation: "i"}}).labels()}
	return customise(&ps, plainPod(meta, s, sandbox.Spec{Limits: sandbox.Limits{CPU: 2, Memory: 1 << 30}}, ""), s.Resolved), ps
}

func TestAdditionsAreMerged(t *testing.T) {
	pod, ps := podOf(t, `
cpu_request: 1
extra_volumes: [{name: c, persistentVolumeClaim: {claimName: cache}}, {name: m, configMap: {name: cache, defaultMode: 0644}}]
extra_volume_mounts: [{name: c, mountPath: /cache, readOnly: true}]
pod_overrides:
  metadata: {labels: {team: a}}
  spec:
    nodeSelector: {pool: agents}
    tolerations: [{key: agents, operator: Exists, tolerationSeconds: 30}]
    containers:
      - {name: sandbox, env: [{name: A, value: "1"}], resources: {limits: {nvidia.com/gpu: 1}}}
      - {name: db, image: postgres}`)
	if len(ps) > 0 {
		t.Fatal(ps)
	}
	box, last := pod.Spec.Containers[0], len(pod.Spec.Containers[0].VolumeMounts)-1
	for what, holds := range map[string]bool{
		"labels":      pod.Labels["team"] == "a" && pod.Labels[InstallationLabel] == "i",
		"scheduling":  pod.Spec.NodeSelector["pool"] == "agents" && *pod.Spec.Tolerations[0].TolerationSeconds == 30,
		"resources":   len(box.Resources.Limits) == 3 && box.Resources.Requests.Cpu().String() == "1" && box.Resources.Requests.Memory().String() == "256Mi",
		"volumes":     box.VolumeMounts[last].MountPath == "/cache" && box.VolumeMounts[last].ReadOnly && *pod.Spec.Volumes[4].ConfigMap.DefaultMode == 0o644,
		"environment": box.Env[0].Value == "1",
		"sidecar":     pod.Spec.Containers[1].SecurityContext.Capabilities.Drop[0] == "ALL",
	} {
		if !holds {
			t.Errorf("%s: %+v", what, pod)
		}
	}
	if pod, ps = podOf(t, `{"pod_overrides": {"activeDeadlineSeconds": 60}}`); len(ps) > 0 || *pod.Spec.ActiveDeadlineSeconds != 60 {
		t.Errorf("the spec's own fields, in JSON: %v", ps)
	}
}

func TestEscalationsAreRefusedByPath(t *testing.T) {
	const box = `pod_overrides: {spec: {containers: [{name: sandbox, `
	for backend, want := range map[string]string{
		`pod_overrides: {spec: {hostNetwork: true}}`:                                       "backend.pod_overrides.spec.hostNetwork",
		`pod_overrides: {Host_PID: true}`:                                                  "backend.pod_overrides.Host_PID",
		`pod_overrides: {spec: {serviceAccountName: admin}}`:                               "spec.serviceAccountName",
		`pod_overrides: {spec: {$patch: replace}}`:                                         "spec.$patch",
		`pod_overrides: {spec: {containers: [{name: x, ports: [{hostPort: 1}]}]}}`:         "spec.containers[0].ports[0].hostPort",
		box + `securityContext: null}]}}`:                                                  "containers[0].securityContext",
		`extra_volumes: [{name: a, hostPath: {path: /}}]`:                                  "backend.extra_volumes[0].hostPath",
		`extra_volumes: [{name: a, projected: {sources: [{serviceAccountToken: {}}]}}]`:    "[0].projected.sources[0].serviceAccountToken",
		`extra_volume_mounts: [{name: a, mountPath: /a, mountPropagation: Bidirectional}]`: "backend.extra_volume_mounts[0].mountPropagation",

		// No key gives these away, so the merged Pod has to.
		`extra_volumes: [{name: a, nfs: {server: s, path: /}}]`:                          "extra_volumes.a.nfs",
		`extra_volumes: [{name: a, persistentVolumeClaim: {claimName: drydock-ws-1}}]`:   "allowVolumes",
		`pod_overrides: {spec: {volumes: [{name: a, secret: {secretName: s}}]}}`:         "allowVolumes",
		`extra_volume_mounts: [{name: a, mountPath: /x/../.drydock}]`:                    "needs /.drydock for itself",
		`extra_volume_mounts: [{name: drydock-tools, mountPath: /x}]`:                    "runtime",
		`pod_overrides: {spec: null, metadata: {}}`:                                      "cannot be removed",
		`pod_overrides: {spec: {dnsPolicy: Default}}`:                                    "spec.dnsPolicy: cannot be changed",
		`pod_overrides: {spec: {NodeSelector: {a: b}}}`:                                  `unknown field "spec.NodeSelector"`,
		`pod_overrides: {metadata: {namespace: kube-system}}`:                            "metadata.namespace",
		`pod_overrides: {metadata: {labels: {drydock.dev/installation: x}}}`:             "NetworkPolicy",
		`pod_overrides: {metadata: {annotations: {k8s.v1.cni.cncf.io/networks: other}}}`: "annotations.k8s.v1.cni",
		`pod_overrides: {priorityClassName: system-node-critical}`:                       "priorityClassName",
		`pod_overrides: {initContainers: [{name: drydock-install, image: x}]}`:           "drydock-install.image",
		box + `command: [sh]}]}}`:                                                        "sandbox.command",
		box + `volumeMounts: null}]}}`:                                                   "cannot be removed",
		box + `env: [{name: KUBERNETES_SERVICE_PORT, value: "1"}]}]}}`:                   "tests its NetworkPolicy",
		box + `resources: {limits: {memory: 1Ti}}}]}}`:                                   "backend.memory_limit",
	} {
		if _, ps := podOf(t, backend); !strings.Contains(ps.Error(), want) {
			t.Errorf("%s: got %q, want %q", backend, ps.Error(), want)
		}
	}
}
