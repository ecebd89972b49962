package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// watchPod shows done a Pod, or nil if there is none, now and at each change, until it returns true.
func (c *Cluster) watchPod(ctx context.Context, name string, done func(*corev1.Pod) bool) error {
	for { // A watch expires, and then starts again from a fresh list.
		var now corev1.PodList
		if err := c.request(http.MethodGet, pods).Param("fieldSelector", "metadata.name="+name).Do(ctx).Into(&now); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		var pod *corev1.Pod
		if len(now.Items) > 0 {
			pod = &now.Items[0]
		}
		if done(pod) {
			return nil
		}
		changes, err := c.request(http.MethodGet, pods).Param("fieldSelector", "metadata.name="+name).
			Param("resourceVersion", now.ResourceVersion).Param("watch", "true").Watch(ctx)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		for change := range changes.ResultChan() {
			pod, isPod := change.Object.(*corev1.Pod)
			if change.Type == watch.Deleted {
				pod = nil
			}
			if isPod && done(pod) {
				changes.Stop()
				return nil
			}
		}
	}
}

// awaitRunning returns once the box's container runs, or as soon as it is clear that it won't.
func (b *box) awaitRunning(ctx context.Context) (failure error) {
	late := errors.New("it is still pending")
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, late)
	defer cancel()
	var reported string
	err := b.watchPod(ctx, b.pod.Name, func(pod *corev1.Pod) bool {
		if failure = b.failureOf(pod); failure != nil {
			return true
		}
		if why := waitingFor(pod); why != "" && why != reported {
			reported = why
			b.supplies.Report("the Pod %s is waiting: %s", pod.Name, why)
		}
		return boxStatus(pod).State.Running != nil
	})
	if errors.Is(err, late) {
		return fmt.Errorf("the Pod %s did not start in %s: %s", b.pod.Name, startTimeout, cmp.Or(reported, "see its events"))
	}
	return cmp.Or(failure, err)
}

func boxStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, s := range pod.Status.ContainerStatuses {
		if s.Name == Container {
			return s
		}
	}
	return corev1.ContainerStatus{}
}

// failureOf names what has ended the box's Pod, or will keep it from starting. It is nil while there is hope.
func (b *box) failureOf(pod *corev1.Pod) error {
	fail := func(reason, message string) error {
		return fmt.Errorf("the Pod %s failed: %s", b.pod.Name, strings.TrimSuffix(reason+": "+strings.TrimSpace(message), ": "))
	}
	if pod == nil || pod.UID != b.pod.UID {
		return fail("Deleted", "")
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			return fail("Evicted", c.Reason+": "+c.Message)
		}
	}
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return fail(pod.Status.Reason, pod.Status.Message)
	}
	if pod.DeletionTimestamp != nil {
		return fail("Deleted", "")
	}
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := s.State.Waiting; w != nil && !mayYetStart(s) {
			return fail(w.Reason, s.Image+": "+w.Message)
		}
		if t := s.State.Terminated; t != nil && (s.Name == Container || s.Name != relay && t.ExitCode != 0 && pod.Status.Phase == corev1.PodFailed) {
			return fail(t.Reason, fmt.Sprintf("its container %s exited with %d. %s", s.Name, t.ExitCode, t.Message))
		}
	}
	return nil
}

// failure is failureOf the Pod as it is now.
func (b *box) failure(ctx context.Context) (failure error) {
	_ = b.watchPod(ctx, b.pod.Name, func(pod *corev1.Pod) bool {
		failure = b.failureOf(pod)
		return true
	})
	return failure
}

// explain says why the runtime is gone, which the kubelet reports a little after the connection has broken.
func (b *box) explain() (why string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = b.watchPod(ctx, b.pod.Name, func(pod *corev1.Pod) bool {
		if failure := b.failureOf(pod); failure != nil {
			why = failure.Error()
		}
		return why != ""
	})
	return why
}

// endOf returns about when a Pod's box ended, or zero.
func endOf(pod *corev1.Pod) time.Time {
	if t := boxStatus(pod).State.Terminated; t != nil && !t.FinishedAt.IsZero() {
		return t.FinishedAt.Time
	}
	if pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded {
		return time.Time{}
	}
	last := pod.CreationTimestamp.Time
	for _, c := range pod.Status.Conditions {
		if c.LastTransitionTime.After(last) {
			last = c.LastTransitionTime.Time
		}
	}
	return last
}
