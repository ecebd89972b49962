package kubernetes

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOnlyWhatCannotMendEndsTheWait(t *testing.T) {
	b := &box{pod: &corev1.Pod{}}
	for _, c := range []struct {
		reason, message string
		fails           bool
	}{
		{"ErrImagePull", "pull QPS exceeded", false},
		{"ImagePullBackOff", `Back-off pulling image "org/denied:1"`, false},
		{"ImagePullBackOff", `Back-off pulling image "org/denied:1": ErrImagePull: pull QPS exceeded`, false},
		{"ErrImagePull", `failed to do request: Head "https://registry.test/v2/org/denied/manifests/1": dial tcp: i/o timeout`, false},
		{"ErrImagePull", "429 Too Many Requests - Server message: toomanyrequests: your unauthorized pull rate limit is reached", false},
		{"ErrImagePull", "unexpected status: 503 Service Unavailable", false},
		{"CreateContainerError", "context deadline exceeded", false},
		{"ErrImagePull", `rpc error: code = NotFound desc = failed to resolve reference "docker.io/org/denied:1": docker.io/org/denied:1: not found`, true},
		{"ErrImagePull", "pull access denied, repository does not exist or may require authorization", true},
		{"ImagePullBackOff", `Back-off pulling image "org/denied:1": ErrImagePull: reading manifest 1: manifest unknown`, true},
		{"ErrImagePull", "failed to authorize: unexpected status: 401 Unauthorized", true},
		{"InvalidImageName", "couldn't parse image name", true},
		{"ErrImageNeverPull", "is not present with pull policy of Never", true},
		{"CreateContainerConfigError", `configmap "x" not found`, true},
	} {
		waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: c.reason, Message: c.message}}
		pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: Container, Image: "org/denied:1", State: waiting}}}}
		if err := b.failureOf(pod); (err != nil) != c.fails || !strings.Contains(waitingFor(pod), c.message) {
			t.Errorf("%s: %s: the failure is %v, and it waits for %q", c.reason, c.message, err, waitingFor(pod))
		}
	}
}

func TestAPodThatFitsNoNodeWaitsForOne(t *testing.T) {
	for _, message := range []string{"no nodes available to schedule pods", "0/3 nodes are available: 3 node(s) had untolerated taint {pool: system}."} {
		unschedulable := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message}
		pod := &corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{unschedulable}}}
		if err := (&box{pod: pod}).failureOf(pod); err != nil || waitingFor(pod) != "Unschedulable: "+message {
			t.Errorf("the failure is %v, and it waits for %q", err, waitingFor(pod))
		}
	}
}
