package kubernetes

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
	"github.com/drydock/drydock/pkg/order"
)

// The names of a Pod's own parts.
const (
	// Container is the box itself, and the name by which overrides reach it.
	Container   = "sandbox"
	installer   = "drydock-install"
	relay       = "drydock-relay"
	toolsVolume = "drydock-tools"
	dataVolume  = "drydock-data"
	kitsVolume  = "drydock-kits"
	shmVolume   = "drydock-shm"
)

// objectName is that of a named box's Pod and claim. An installation that was restored from another's
// backup has the same names.
func (c *Cluster) objectName(name string) string {
	return fmt.Sprintf("drydock-%s-%.3x", strings.ToLower(strings.ReplaceAll(name, "_", "-")), sha256.Sum256([]byte(c.config.Installation)))
}

// restricted is what the Pod Security Standard of that name asks of a container.
func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
}

// plainPod returns a box's Pod, before a template's additions.
func plainPod(meta metav1.ObjectMeta, s order.Sandbox, spec sandbox.Spec, token string) *corev1.Pod {
	data := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	if spec.Name != "" {
		data = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: meta.Name}}
	}
	tools := corev1.VolumeMount{Name: toolsVolume, MountPath: wire.Tools, ReadOnly: true}
	mounts := []corev1.VolumeMount{
		tools,
		{Name: toolsVolume, MountPath: "/etc/passwd", SubPath: "passwd", ReadOnly: true},
		{Name: toolsVolume, MountPath: "/etc/group", SubPath: "group", ReadOnly: true},
		{Name: shmVolume, MountPath: "/dev/shm"},
		{Name: dataVolume, MountPath: "/var/tmp", SubPath: guest.Areas[wire.Tmp]},
	}
	for _, path := range slices.Sorted(maps.Keys(guest.Areas)) {
		mounts = append(mounts, corev1.VolumeMount{Name: dataVolume, MountPath: path, SubPath: guest.Areas[path]})
	}
	if dir := cmp.Or(s.Workdir, wire.Workspace); !order.Below(dir, wire.Workspace) {
		mounts = append(mounts, corev1.VolumeMount{Name: dataVolume, MountPath: dir, SubPath: guest.Areas[wire.Workspace]})
	}
	security := restricted()
	security.ReadOnlyRootFilesystem = new(true)
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)),
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		Hostname: jail.Hostname, DNSPolicy: corev1.DNSNone, DNSConfig: &corev1.PodDNSConfig{Nameservers: []string{jail.Nameserver}},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(jail.UID)), RunAsGroup: new(int64(jail.GID)),
			// Otherwise the kubelet changes the mode of every file whenever a workspace wakes.
			FSGroup: new(int64(jail.GID)), FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			Sysctls:        []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}},
		},
		InitContainers: []corev1.Container{{
			Name: installer, Image: s.Resolved.RuntimeImage, Args: []string{guest.Name, guest.Install, "/drydock/tools", "/drydock/data"},
			VolumeMounts:    []corev1.VolumeMount{{Name: toolsVolume, MountPath: "/drydock/tools"}, {Name: dataVolume, MountPath: "/drydock/data"}},
			SecurityContext: security, Resources: resources(s.Resolved.Resources, spec.Limits), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}, {
			Name: relay, Image: s.Resolved.RuntimeImage, Command: runtimeCommand(guest.Idle), VolumeMounts: []corev1.VolumeMount{tools},
			RestartPolicy:   new(corev1.ContainerRestartPolicyAlways), // So it runs beside the box, and ends with it.
			SecurityContext: security, Resources: relayResources(),
		}},
		Containers: []corev1.Container{{
			Name: Container, Image: cmp.Or(s.Image, s.Resolved.DefaultImage), WorkingDir: "/", VolumeMounts: mounts,
			Command:         runtimeCommand(guest.OnPort, fmt.Sprintf("%x", sha256.Sum256([]byte(token)))),
			SecurityContext: security, Resources: resources(s.Resolved.Resources, spec.Limits), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
		Volumes: []corev1.Volume{
			{Name: toolsVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: dataVolume, VolumeSource: data},
			{Name: shmVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}},
		},
	}}
	if spec.TakesKits {
		addKitsVolume(&pod.Spec)
	}
	if class := s.Resolved.RuntimeClass; class != "" {
		pod.Spec.RuntimeClassName = &class
	}
	for _, name := range s.Resolved.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return pod
}

// runtimeCommand runs the runtime that the installer has copied.
func runtimeCommand(args ...string) []string {
	return append([]string{wire.Tools + "/" + guest.Name, guest.Name}, args...)
}

// relayResources names limits too, which a ResourceQuota can demand of every container.
func relayResources() corev1.ResourceRequirements {
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("128Mi")},
	}
}

// addKitsVolume bounds the volume itself, since the runtime, and so a command, can write there outside the disk limit.
func addKitsVolume(pod *corev1.PodSpec) {
	empty := &corev1.EmptyDirVolumeSource{SizeLimit: resource.NewQuantity(4<<30, resource.BinarySI)}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: kitsVolume, VolumeSource: corev1.VolumeSource{EmptyDir: empty}})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: kitsVolume, MountPath: wire.Kits})
}

// resources asks for a quarter of the limits by default, since an agent mostly waits for its model.
func resources(r order.Resources, limits sandbox.Limits) corev1.ResourceRequirements {
	all := corev1.ResourceRequirements{Limits: corev1.ResourceList{}, Requests: corev1.ResourceList{}}
	if cpu := limits.CPU; cpu > 0 {
		all.Limits[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(cpu*1000), resource.DecimalSI)
		all.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(min(cmp.Or(float64(r.CPURequest), cpu/4), cpu)*1000), resource.DecimalSI)
	}
	if memory := limits.Memory; memory > 0 {
		all.Limits[corev1.ResourceMemory] = *resource.NewQuantity(memory, resource.BinarySI)
		all.Requests[corev1.ResourceMemory] = *resource.NewQuantity(min(cmp.Or(int64(r.MemoryRequest), memory/4), memory), resource.BinarySI)
	}
	return all
}

func claim(meta metav1.ObjectMeta, r order.Resources) *corev1.PersistentVolumeClaim {
	c := &corev1.PersistentVolumeClaim{ObjectMeta: meta}
	c.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(int64(cmp.Or(r.PVCSize, 10<<30)), resource.BinarySI)}
	c.Spec.AccessModes = wire.Strings[corev1.PersistentVolumeAccessMode](r.PVCAccessModes)
	if len(r.PVCAccessModes) == 0 {
		c.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	if r.StorageClass != "" {
		c.Spec.StorageClassName = &r.StorageClass
	}
	return c
}
