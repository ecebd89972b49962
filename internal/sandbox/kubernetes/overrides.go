package kubernetes

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

const overridesField = "backend.pod_overrides"

// Check records what a template's additions would break in a Pod, without making one.
func Check(ps *input.Problems, s order.Sandbox) {
	meta := metav1.ObjectMeta{Name: "drydock", Labels: (&Cluster{}).labels()}
	customise(ps, plainPod(meta, s, sandbox.Spec{Limits: sandbox.Limits{CPU: 1, Memory: 1 << 30}}, ""), s.Resolved)
}

// customise returns a Pod with a template's additions. Whatever their keys were called, the result
// may differ from the plain Pod only in the ways that are listed here.
func customise(ps *input.Problems, plain *corev1.Pod, p *order.Placement) *corev1.Pod {
	r := p.Resources
	r.Complete(ps, "backend")
	if len(*ps) > 0 {
		return nil
	}
	var merged any
	convert(ps, "", plain, &merged)
	for i, volume := range r.ExtraVolumes {
		convert(ps, input.Index("backend.extra_volumes", i), volume, &corev1.Volume{})
		merged = merge("", merged, map[string]any{"spec": map[string]any{"volumes": []any{volume}}})
	}
	for i, mount := range r.ExtraVolumeMounts {
		convert(ps, input.Index("backend.extra_volume_mounts", i), mount, &corev1.VolumeMount{})
		merged = merge("", merged, map[string]any{"spec": map[string]any{"containers": []any{map[string]any{"name": Container, "volumeMounts": []any{mount}}}}})
	}
	overrides := r.PodOverrides
	if overrides["spec"] == nil && overrides["metadata"] == nil && len(overrides) > 0 { // They are the spec's own fields.
		overrides = map[string]any{"spec": overrides}
	}
	var pod corev1.Pod
	if len(*ps) == 0 {
		convert(ps, overridesField, merge("", merged, overrides), &pod)
	}
	if len(*ps) > 0 {
		return nil
	}
	differs(ps, overridesField, plain, &pod, "metadata", "spec")
	checkMetadata(ps, plain.ObjectMeta, pod.ObjectMeta)
	checkSpec(ps, &plain.Spec, &pod.Spec, p.AllowVolumes)
	return &pod
}

// convert goes through JSON, and like the API server takes neither an unknown field nor another letter case.
func convert(ps *input.Problems, field string, from, to any) {
	text, err := json.Marshal(from)
	var unknown []error
	if err == nil {
		unknown, err = strictjson.UnmarshalStrict(text, to)
	}
	for _, err := range append(unknown, err) {
		if err != nil {
			ps.Add(field, "%v", err)
		}
	}
}

// merge lays over onto base, whose key in their parents is key. It changes neither. Containers and
// variables are merged by name, and other lists are extended.
func merge(key string, base, over any) any {
	switch over := over.(type) {
	case map[string]any:
		fields, _ := base.(map[string]any)
		merged := map[string]any{}
		maps.Copy(merged, fields)
		for name, value := range over {
			merged[name] = merge(name, fields[name], value)
		}
		return merged
	case []any:
		items, _ := base.([]any)
		merged := slices.Clone(items)
		for _, item := range over {
			i := slices.IndexFunc(items, func(old any) bool { return nameOf(old) == nameOf(item) })
			if i >= 0 && (key == "containers" || key == "initContainers" || key == "env") {
				merged[i] = merge("", merged[i], item)
			} else {
				merged = append(merged, item)
			}
		}
		return merged
	}
	return over
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// differs records each field in which two structs, given by pointers, differ, unless it is free to.
func differs(ps *input.Problems, field string, plain, merged any, free ...string) {
	a, b := reflect.ValueOf(plain).Elem(), reflect.ValueOf(merged).Elem()
	for i := range a.NumField() {
		name, _, _ := strings.Cut(a.Type().Field(i).Tag.Get("json"), ",")
		if !slices.Contains(free, name) && !equality.Semantic.DeepEqual(a.Field(i).Interface(), b.Field(i).Interface()) {
			ps.Add(strings.TrimSuffix(field+"."+name, "."), "cannot be changed; here a template can set only %s", strings.Join(free, ", "))
		}
	}
}

func checkMetadata(ps *input.Problems, plain, merged metav1.ObjectMeta) {
	const field = overridesField + ".metadata"
	differs(ps, field, &plain, &merged, "labels", "annotations")
	for name, value := range plain.Labels {
		if got, kept := merged.Labels[name]; !kept || got != value {
			ps.Add(field+".labels."+name, "is how the Pod gets its NetworkPolicy and is swept; remove it")
		}
	}
	// Security modules, network plugins and container runtimes take orders from these.
	powerful := []string{"apparmor", "seccomp", "cni", "io.kubernetes.cri", "containerd", "katacontainers", "gvisor", "sidecar.istio", "inject"}
	for _, name := range slices.Sorted(maps.Keys(merged.Annotations)) {
		if slices.ContainsFunc(powerful, func(part string) bool { return strings.Contains(name, part) }) && merged.Annotations[name] != "false" {
			ps.Add(field+".annotations."+input.Clip(name), "could give the Pod more than its sandbox; remove it")
		}
	}
}

func checkSpec(ps *input.Problems, plain, merged *corev1.PodSpec, allowed []string) {
	const field = overridesField + ".spec"
	differs(ps, field, plain, merged, "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName", "schedulerName",
		"activeDeadlineSeconds", "terminationGracePeriodSeconds", "volumes", "containers", "initContainers")
	if strings.HasPrefix(merged.PriorityClassName, "system-") {
		ps.Add(field+".priorityClassName", "would let a sandbox evict the cluster's own Pods; name another")
	}
	if len(merged.Containers) == 0 || len(merged.InitContainers) < len(plain.InitContainers) || len(merged.Volumes) < len(plain.Volumes) ||
		!equality.Semantic.DeepEqual(merged.Volumes[:len(plain.Volumes)], plain.Volumes) {
		ps.Add(field, "the Pod's own containers and volumes cannot be removed")
		return
	}
	for _, v := range merged.Volumes[len(plain.Volumes):] {
		checkVolume(ps, v, allowed)
	}
	for i := range plain.InitContainers {
		differs(ps, field+".initContainers."+plain.InitContainers[i].Name, &plain.InitContainers[i], &merged.InitContainers[i], "imagePullPolicy")
	}
	checkBox(ps, &plain.Containers[0], &merged.Containers[0])
	for kind, added := range map[string][]corev1.Container{".initContainers.": merged.InitContainers[len(plain.InitContainers):], ".containers.": merged.Containers[1:]} {
		for i := range added {
			c, at := &added[i], field+kind+input.Clip(added[i].Name)
			differs(ps, at, &corev1.Container{}, c, "name", "image", "imagePullPolicy", "command", "args", "workingDir", "env", "resources", "volumeMounts", "restartPolicy", "startupProbe")
			c.SecurityContext = restricted()
			if c.StartupProbe != nil && c.StartupProbe.Exec == nil {
				ps.Add(at+".startupProbe", "the node would make its connection; use exec")
			}
			if slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == toolsVolume }) {
				ps.Add(at+".volumeMounts", "%s holds the sandbox's runtime; remove it", toolsVolume)
			}
		}
	}
}

func checkBox(ps *input.Problems, plain, merged *corev1.Container) {
	const field = overridesField + ".spec.containers." + Container
	differs(ps, field, plain, merged, "env", "resources", "volumeMounts", "imagePullPolicy")
	for _, v := range merged.Env {
		if strings.HasPrefix(v.Name, "KUBERNETES_") {
			ps.Add(field+".env."+input.Clip(v.Name), "is how the Pod tests its NetworkPolicy; remove it")
		}
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if !merged.Resources.Limits[name].Equal(plain.Resources.Limits[name]) {
			ps.Add(field+".resources.limits."+string(name), "is held to the project's quota; set backend.%s_limit", name)
		}
	}
	own := len(plain.VolumeMounts)
	if len(merged.VolumeMounts) < own || !equality.Semantic.DeepEqual(merged.VolumeMounts[:own], plain.VolumeMounts) {
		ps.Add(field+".volumeMounts", "the sandbox's own cannot be removed")
		return
	}
	for _, m := range merged.VolumeMounts[own:] {
		at := "backend.extra_volume_mounts." + input.Clip(m.Name)
		order.CheckMountPoint(ps, at+".mountPath", m.MountPath)
		if m.Name == toolsVolume {
			ps.Add(at, "holds the sandbox's runtime; remove it")
		}
	}
}

func checkVolume(ps *input.Problems, v corev1.Volume, allowed []string) {
	field := "backend.extra_volumes." + input.Clip(v.Name)
	differs(ps, field, &corev1.VolumeSource{}, &v.VolumeSource, "emptyDir", "downwardAPI", "configMap", "secret", "persistentVolumeClaim")
	var shared []string // Other projects' things are in the namespace too.
	if v.ConfigMap != nil {
		shared = append(shared, v.ConfigMap.Name)
	}
	if v.Secret != nil {
		shared = append(shared, v.Secret.SecretName)
	}
	if v.PersistentVolumeClaim != nil {
		shared = append(shared, v.PersistentVolumeClaim.ClaimName)
	}
	for _, name := range shared {
		if !slices.Contains(allowed, name) {
			ps.Add(field, "the provider does not allow %q; an operator can add it to allowVolumes", input.Clip(name))
		}
	}
}
