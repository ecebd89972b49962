package kubernetes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// lastingPullFaults are how container runtimes pass on that a registry lacks an image, or will not give it to this cluster.
var lastingPullFaults = []string{
	"not found", "manifest unknown", "name unknown", "no such image", "does not exist", "no match for platform", "no matching manifest",
	"unauthorized", "denied", "forbidden", "authentication required", "authorization failed", "no basic auth credentials",
}

// mayYetStart reports whether the kubelet's next try could start a container that is waiting. It tries
// for ever, also after "pull QPS exceeded", a registry's rate limit or a runtime that was slow.
func mayYetStart(s corev1.ContainerStatus) bool {
	message := s.State.Waiting.Message
	if s.Image != "" { // A name is no fault, whatever words it has.
		repository, _, _ := strings.Cut(s.Image[strings.LastIndex(s.Image, "/")+1:], ":")
		words := slices.DeleteFunc(strings.Fields(message), func(word string) bool {
			return strings.Contains(word, s.Image) || strings.Contains(word, "/"+repository)
		})
		message = strings.Join(words, " ")
	}
	says := func(part string) bool { return strings.Contains(strings.ToLower(message), part) }
	switch s.State.Waiting.Reason {
	case "", "ContainerCreating", "PodInitializing", "RegistryUnavailable":
		return true
	case "ErrImagePull", "ImagePullBackOff":
		return says("too many requests") || says("toomanyrequests") || !slices.ContainsFunc(lastingPullFaults, says)
	case "CreateContainerError", "CreateContainerConfigError":
		return says("context deadline exceeded") || says("failed to reserve container name") || says("failed to sync")
	}
	return false
}

// waitingFor says what holds a Pod up, other than the usual steps of a start, or "". Nothing tells
// whether a Pod that fits no node ever will: that is what makes an autoscaler add one.
func waitingFor(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return c.Reason + ": " + c.Message
		}
	}
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := s.State.Waiting; w != nil && w.Message != "" {
			return w.Reason + ": " + s.Image + ": " + w.Message
		}
	}
	return ""
}
