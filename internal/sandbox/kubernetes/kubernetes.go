// Package kubernetes is the provider that runs each box as a Pod.
//
// A first container, from Drydock's own image, copies the runtime into a volume; the order's image then
// runs that as its first process. The worker reaches it by exec, through the API server, so the Pod needs no network
// and its NetworkPolicy allows none. What it executes is a relay to the runtime's port, in a sidecar, where
// no command can signal it or read its streams. Port forwarding does not reach into gVisor, and the
// kubelet would keep what is attached to as a log. When the connection ends the runtime exits. A named box keeps its
// files on a claim.
//
// Only two API groups are imported, and not the clientset, since every sandbox pays for this program's start-up.
package kubernetes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/sandbox/oci"
	"github.com/drydock/drydock/pkg/order"
)

// InstallationLabel is on all that the provider makes.
const InstallationLabel = "drydock.dev/installation"

// Config configures a Cluster.
type Config struct {
	// These are as in order.Connection. Empty means what kubectl would use, or a Pod's own service account.
	Kubeconfig, Context, Namespace string
	// Installation marks what is this Drydock's to sweep, in a namespace that others may share.
	Installation string
	// Guard is for asking registries about images. Personal lets that use the logins of this process's user.
	Guard    *egress.Guard
	Personal bool
}

// Cluster is a connection to one namespace. It is safe for concurrent use.
type Cluster struct {
	config Config
	api    *rest.RESTClient
	// upgrades is for exec, which HTTP/2 cannot carry.
	upgrades *http.Client
}

// Connect returns a Cluster. It sends nothing yet.
func Connect(config Config) (_ *Cluster, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("connect to Kubernetes: %w", err)
		}
	}()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = config.Kubeconfig, nil
	loaded := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: config.Context})
	server, err := loaded.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no kubeconfig, and this is not a Pod with a service account; set KUBECONFIG")
	} else if err != nil {
		return nil, err
	}
	own, _, err := loaded.Namespace()
	if err != nil {
		return nil, err
	}
	config.Namespace = cmp.Or(config.Namespace, own)
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	server.APIPath, server.GroupVersion, server.NegotiatedSerializer = "/api", &corev1.SchemeGroupVersion, serializer.NewCodecFactory(scheme).WithoutConversion()
	server.UserAgent, server.QPS, server.Burst, server.WarningHandler = "drydock", 200, 400, rest.NoWarnings{}
	c := &Cluster{config: config}
	if c.api, err = rest.RESTClientFor(server); err != nil {
		return nil, err
	}
	server = rest.CopyConfig(server)
	server.NextProtos = []string{"http/1.1"}
	c.upgrades, err = rest.HTTPClientFor(server)
	return c, err
}

// Close drops the cluster's idle connections.
func (c *Cluster) Close() error {
	c.api.Client.CloseIdleConnections()
	c.upgrades.CloseIdleConnections()
	return nil
}

// Identify says which cluster this is.
func (c *Cluster) Identify(ctx context.Context) (string, error) {
	var version struct{ GitVersion string }
	answer, err := c.api.Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(answer, &version)
	}
	return fmt.Sprintf("Kubernetes %s at %s, namespace %s", version.GitVersion, c.api.Get().URL().Host, c.config.Namespace), err
}

// request starts one about the namespace's objects of a kind.
func (c *Cluster) request(method, resource string) *rest.Request {
	return c.api.Verb(method).Namespace(c.config.Namespace).Resource(resource)
}

func (c *Cluster) labels() map[string]string {
	return map[string]string{InstallationLabel: c.config.Installation, "app.kubernetes.io/managed-by": "drydock"}
}

// applyNetworkPolicy applies the policy that allows this installation's Pods no traffic, in or out. It is applied
// for every box, so that one which was deleted or loosened is noticed.
func (c *Cluster) applyNetworkPolicy(ctx context.Context) error {
	policy := networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: "drydock-" + c.config.Installation, Labels: c.labels()},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{InstallationLabel: c.config.Installation}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		},
	}
	body, err := json.Marshal(policy)
	if err != nil {
		return err
	}
	answer, err := c.api.Patch(types.ApplyPatchType).AbsPath("/apis/networking.k8s.io/v1/namespaces", url.PathEscape(c.config.Namespace), "networkpolicies", policy.Name).
		Param("fieldManager", "drydock").Param("force", "true").Body(body).Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(answer, &policy)
	}
	if err == nil && len(policy.Spec.Ingress)+len(policy.Spec.Egress) > 0 {
		err = errors.New("someone has added rules to it; delete it")
	}
	if err != nil {
		return fmt.Errorf("apply the NetworkPolicy %s: %w", policy.Name, err)
	}
	return nil
}

// Provider starts boxes from one image. It is safe for concurrent use.
type Provider struct {
	*Cluster
	settings order.Sandbox
	supplies sandbox.Supplies
}

var _ sandbox.Provider = (*Provider)(nil)

// Provider returns the provider for a sandbox that was placed on this cluster.
func (c *Cluster) Provider(settings order.Sandbox, supplies sandbox.Supplies) *Provider {
	return &Provider{Cluster: c, settings: settings, supplies: supplies}
}

// Fingerprint implements sandbox.Provider. Only a node pulls images, so this goes by the image's name.
func (p *Provider) Fingerprint(context.Context) (string, error) {
	s, r := p.settings, p.settings.Resolved.Resources
	text, err := json.Marshal([]any{order.Kubernetes, cmp.Or(s.Image, s.Resolved.DefaultImage), s.Container, r.ExtraVolumes, r.ExtraVolumeMounts, r.PodOverrides})
	return fmt.Sprintf("%.16x", sha256.Sum256(text)), err
}

// Describe implements sandbox.Describer. The cluster does not say what is in an image, so the worker asks its registry.
func (p *Provider) Describe(ctx context.Context) (sandbox.ImageConfig, error) {
	logins := oci.Logins{Settings: p.settings, Supplies: p.supplies, Personal: p.config.Personal}
	return oci.Describe(ctx, p.config.Guard, cmp.Or(p.settings.Image, p.settings.Resolved.DefaultImage), logins)
}

// Adopt implements sandbox.Provider.
func (p *Provider) Adopt(string) error { return nil }
