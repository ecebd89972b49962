package kubernetes

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest"
)

const (
	pods   = "pods"
	claims = "persistentvolumeclaims"

	// sidecarsLabel marks a Pod that goes on running after its box has ended.
	sidecarsLabel = "drydock.dev/sidecars"

	// startTimeout covers waiting for a node, for a volume and for an image.
	startTimeout = 15 * time.Minute
	// patience is how long a Pod outlives a worker that has fallen silent.
	patience     = 5 * time.Minute
	closeTimeout = 3 * time.Minute
)

// box is the worker's handle on one Pod.
type box struct {
	*Provider
	pod   *corev1.Pod // As it was created.
	named bool
	link  sandbox.Link
	close func() error
}

// Start implements sandbox.Provider.
func (p *Provider) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	if p.settings.Resolved.RuntimeImage == "" {
		return nil, errors.New("a Pod gets its runtime from Drydock's own image; name that in the provider's runtimeImage, or in DRYDOCK_RUNTIME_IMAGE")
	}
	b := &box{Provider: p, named: spec.Name != ""}
	b.link = sandbox.Link{Token: rand.Text(), Log: b.explain, Image: &sandbox.Image{Workdir: p.settings.Workdir}, Container: &sandbox.Container{}}
	meta := metav1.ObjectMeta{Name: p.objectName(spec.Name), Labels: p.labels()}
	if !b.named {
		meta.Name = p.objectName(rand.Text()[:16])
	}
	var ps input.Problems
	pod := customise(&ps, plainPod(meta, p.settings, spec, b.link.Token), p.settings.Resolved)
	if len(ps) > 0 {
		return nil, ps
	}
	if err := requestStorage(pod, spec); err != nil {
		return nil, err
	}
	if len(pod.Spec.Containers) > 1 {
		pod.Labels[sidecarsLabel] = "true"
	}
	if err := p.applyNetworkPolicy(ctx); err != nil {
		return nil, err
	}
	if b.named {
		err := p.request(http.MethodPost, claims).Body(claim(meta, p.settings.Resolved.Resources)).Do(ctx).Error()
		// A quota is checked before a name is, so a refusal does not show that the claim is missing.
		if err != nil && p.request(http.MethodGet, claims).Name(meta.Name).Do(ctx).Error() != nil {
			return nil, fmt.Errorf("create the claim: %w", err)
		}
		// An earlier Pod would keep the volume attached to its node.
		if err := p.removePod(ctx, meta.Name, nil); err != nil {
			return nil, err
		}
	}
	// A Pod that was made must be known, so that it is removed.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	b.pod = &corev1.Pod{}
	if err := p.request(http.MethodPost, pods).Body(pod).Do(creating).Into(b.pod); err != nil {
		return nil, fmt.Errorf("create the Pod: %w", err)
	}
	b.close = sync.OnceValue(b.remove)
	if err := b.connect(ctx, spec.Limits); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *box) connect(ctx context.Context, limits sandbox.Limits) (err error) {
	if err := b.awaitRunning(ctx); err != nil {
		return err
	}
	boot := guest.Boot{Token: b.link.Token, Sealed: !b.settings.Resolved.AllowOpenNetwork, Patience: patience}
	if s := b.settings; !s.Entrypoint.IsZero() {
		boot.Entrypoint = s.Entrypoint.Argv(s.Args...)
	}
	// The container runs a moment before its runtime listens.
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		conn, err := b.exec(ctx, b.pod.Name, relay, runtimeCommand(guest.Relay))
		if err != nil {
			return errors.Join(fmt.Errorf("reach the Pod %s: %w", b.pod.Name, err), b.failure(ctx))
		}
		if err = sandbox.Boot(ctx, conn, boot, limits); err == nil {
			b.link.Conn = conn
			return nil
		}
		_ = conn.Close()
		if !errors.Is(err, sandbox.ErrNoAnswer) || pause > 10*time.Second {
			return err
		}
		if err := b.failure(ctx); err != nil {
			return err
		}
		if !sleep.For(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

func (b *box) Link() sandbox.Link           { return b.link }
func (b *box) Commit(context.Context) error { return b.Close() }
func (b *box) Close() error                 { return b.close() }

func (b *box) remove() error {
	if b.link.Conn != nil {
		_ = b.link.Conn.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	// By its UID, since another worker may have taken the name over.
	this := &metav1.Preconditions{UID: &b.pod.UID}
	if b.named {
		return b.removePod(ctx, b.pod.Name, this)
	}
	// Its runtime has lost its connection, and nothing of it is needed again.
	return b.delete(ctx, pods, b.pod.Name, metav1.DeleteOptions{Preconditions: this})
}

// delete is content if the object is gone, or is another by now.
func (c *Cluster) delete(ctx context.Context, resource, name string, options metav1.DeleteOptions) error {
	err := c.request(http.MethodDelete, resource).Name(name).Body(&options).Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete %s/%s: %w", resource, name, err)
	}
	return nil
}

// removePod deletes a Pod and waits until it is gone. One whose node no longer answers is taken off the books.
func (c *Cluster) removePod(ctx context.Context, name string, which *metav1.Preconditions) error {
	if err := c.delete(ctx, pods, name, metav1.DeleteOptions{Preconditions: which}); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err := c.watchPod(waiting, name, func(pod *corev1.Pod) bool { return pod == nil || pod.DeletionTimestamp == nil })
	if err != nil && ctx.Err() == nil {
		return c.delete(ctx, pods, name, metav1.DeleteOptions{Preconditions: which, GracePeriodSeconds: new(int64(0))})
	}
	return err
}

// Reap implements sandbox.Provider.
func (p *Provider) Reap(ctx context.Context, _, name string) error {
	if name == "" {
		return nil
	}
	name = p.objectName(name)
	podErr := p.removePod(ctx, name, nil)
	claimErr := p.delete(ctx, claims, name, metav1.DeleteOptions{})
	if err := errors.Join(podErr, claimErr); err != nil {
		return err
	}
	// Until its finalizer has run, a new box of this name would be given the old claim.
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		if err := p.request(http.MethodGet, claims).Name(name).Do(ctx).Error(); apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("wait for the claim %s to go: %w", name, err)
		}
	}
}

// Sweep deletes this installation's Pods whose workers are gone: those whose runtime has exited, and
// those that nobody can still be waiting for. One whose runtime runs has a worker, or is about to exit.
func (c *Cluster) Sweep(ctx context.Context) error {
	// Every worker sweeps, so none lists the many Pods that are simply running.
	own := InstallationLabel + "=" + c.config.Installation
	return errors.Join(c.sweep(ctx, own, "status.phase!=Running"), c.sweep(ctx, own+","+sidecarsLabel, "status.phase=Running"))
}

func (c *Cluster) sweep(ctx context.Context, labels, fields string) error {
	const toReadWhy = 10 * time.Second // A live worker is left that long to see how its Pod ended.
	var all corev1.PodList
	err := c.request(http.MethodGet, pods).Param("labelSelector", labels).Param("fieldSelector", fields).Param("resourceVersion", "0").Do(ctx).Into(&all)
	for _, pod := range all.Items {
		ended := endOf(&pod)
		abandoned := pod.Status.Phase == corev1.PodPending && time.Since(pod.CreationTimestamp.Time) > startTimeout+time.Minute
		if pod.DeletionTimestamp == nil && (abandoned || !ended.IsZero() && time.Since(ended) > toReadWhy) {
			err = errors.Join(err, c.delete(ctx, pods, pod.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}))
		}
	}
	if err != nil {
		return fmt.Errorf("sweep the namespace's Pods: %w", err)
	}
	return nil
}
