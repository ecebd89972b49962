package kubernetes

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
)

// What the runtime and an agent's kit take of a node's disk, with some room.
const (
	toolsStorage = 128 << 20
	kitsStorage  = 512 << 20
)

// requestStorage asks for the node's disk that a box starts with, and for a quarter of what it may write. A
// node that is short of disk first evicts the Pods that use more than they asked for. The runtime holds the limit.
func requestStorage(pod *corev1.Pod, spec sandbox.Spec) error {
	size := int64(toolsStorage)
	if spec.TakesKits {
		size += kitsStorage
	}
	if spec.Name == "" { // A named box's files are on its claim.
		size += spec.Limits.Disk / 4
		for _, dir := range []string{spec.Snapshot, spec.Caches} {
			if dir == "" {
				continue
			}
			copied, err := tree.Size(dir)
			if tree.IgnoreMissing(err) != nil {
				return fmt.Errorf("size the Pod's storage: %w", err)
			}
			size += copied
		}
	}
	own := &pod.Spec.Containers[0].Resources
	if limit, set := own.Limits[corev1.ResourceEphemeralStorage]; set {
		size = min(size, limit.Value())
	}
	if own.Requests == nil {
		own.Requests = corev1.ResourceList{}
	}
	if _, set := own.Requests[corev1.ResourceEphemeralStorage]; !set {
		own.Requests[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(size, resource.BinarySI)
	}
	return nil
}
