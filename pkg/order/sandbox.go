package order

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// The types of provider.
const (
	Local      = "local"
	Docker     = "docker"
	Kubernetes = "kubernetes"
)

var userName = lazyregexp.New(`^[\w][\w.-]{0,31}(:[\w][\w.-]{0,31})?$`)

// Sandbox says where a run's boxes are started, and from which image.
type Sandbox struct {
	Provider string `json:"provider,omitempty" doc:"A stored provider. The default is the template's, and then the worker's own."`
	Container
	Resolved *Placement `json:"resolved,omitempty" doc:"Set by Drydock: the run's own copy of the provider and of the template's backend."`
}

// Container is what an order or a template may say about a box that has an image.
type Container struct {
	Image          string   `json:"image,omitempty" doc:"Any Linux image. The default is the provider's, and for local, this machine's own programs."`
	Dockerfile     string   `json:"dockerfile,omitempty" doc:"docker: the text of a Dockerfile, to build in place of an image. In a file, also its path."`
	Context        []File   `json:"context,omitempty" doc:"docker: the files that the Dockerfile can COPY."`
	RegistrySecret string   `json:"registry_secret,omitempty" doc:"local, docker: the stored secret that holds user:password for the image's registry, or a Docker config.json."`
	User           string   `json:"user,omitempty" doc:"docker: who commands run as: a name or uid, with an optional :group. The default is the image's user, and 1000 in place of root."`
	Entrypoint     Command  `json:"entrypoint,omitzero" doc:"With an image: runs in the background of each sandbox. The image's own does not."`
	Args           []string `json:"args,omitempty" doc:"Added to the entrypoint."`
	Workdir        string   `json:"workdir,omitempty" doc:"With an image: where commands start: /workspace, a directory in it, or a second path for it, such as /app."`
}

// Placement is what only an operator or a template can choose.
type Placement struct {
	Connection
	Resources Resources `json:"resources,omitzero"`
}

// Connection is how a worker reaches an engine or a cluster, and what orders may do there.
type Connection struct {
	Type             string   `json:"type,omitempty" enum:"local,docker,kubernetes"`
	DefaultImage     string   `json:"defaultImage,omitempty" doc:"docker, kubernetes: for orders and templates that name none."`
	RuntimeClass     string   `json:"runtimeClass,omitempty" doc:"docker, kubernetes: an OCI runtime or a RuntimeClass, such as runsc or kata."`
	Host             string   `json:"host,omitempty" doc:"docker: the engine, as unix:///path or tcp://host:port. The default is the worker's DOCKER_HOST."`
	CertPath         string   `json:"certPath,omitempty" doc:"docker: the directory, on the workers, that holds ca.pem, cert.pem and key.pem."`
	AllowMounts      []string `json:"allowMounts,omitempty" doc:"docker: the directories of the engine's host that extra_mounts may show."`
	AllowBuilds      bool     `json:"allowBuilds,omitempty" doc:"docker: let a server's orders bring a Dockerfile. A build has the engine's network, with no allowlist."`
	Kubeconfig       string   `json:"kubeconfig,omitempty" doc:"kubernetes: a file on the workers. The default is their KUBECONFIG, or their service account."`
	KubeContext      string   `json:"kubeContext,omitempty" doc:"kubernetes: a context of that file."`
	Namespace        string   `json:"namespace,omitempty" doc:"kubernetes: where the Pods go. The default is the context's."`
	RuntimeImage     string   `json:"runtimeImage,omitempty" doc:"kubernetes: Drydock's own image, from which a Pod gets its runtime. The default is the worker's DRYDOCK_RUNTIME_IMAGE."`
	PullSecrets      []string `json:"pullSecrets,omitempty" doc:"kubernetes: the namespace's Secrets for pulling images."`
	AllowVolumes     []string `json:"allowVolumes,omitempty" doc:"kubernetes: the claims, ConfigMaps and Secrets that extra_volumes may name."`
	AllowOpenNetwork bool     `json:"allowOpenNetwork,omitempty" doc:"kubernetes: start agents even where NetworkPolicies are not enforced."`
}

// Resources is the part of a template's backend that an order cannot give.
type Resources struct {
	ExtraMounts       []Mount          `json:"extra_mounts,omitempty" doc:"docker: directories of the engine's host, below the provider's allowMounts."`
	CPUCores          Cores            `json:"cpu_cores,omitempty" doc:"docker: the same as limits.cpu."`
	MemoryBytes       Size             `json:"memory_bytes,omitempty" doc:"docker: the same as limits.memory."`
	CPURequest        Cores            `json:"cpu_request,omitempty" doc:"kubernetes: the default is a quarter of the limit."`
	CPULimit          Cores            `json:"cpu_limit,omitempty" doc:"kubernetes: the same as limits.cpu."`
	MemoryRequest     Size             `json:"memory_request,omitempty" doc:"kubernetes: the default is a quarter of the limit."`
	MemoryLimit       Size             `json:"memory_limit,omitempty" doc:"kubernetes: the same as limits.memory."`
	PVCSize           Size             `json:"pvc_size,omitempty" doc:"kubernetes: of a persistent workspace's claim. The default is 10Gi."`
	PVCAccessModes    []string         `json:"pvc_access_modes,omitempty" doc:"kubernetes: the default is ReadWriteOnce."`
	StorageClass      string           `json:"storage_class,omitempty" doc:"kubernetes: the default is the cluster's."`
	ExtraVolumes      []map[string]any `json:"extra_volumes,omitempty" doc:"kubernetes: volumes, as a Pod has them."`
	ExtraVolumeMounts []map[string]any `json:"extra_volume_mounts,omitempty" doc:"kubernetes: their mounts, as a container has them."`
	PodOverrides      map[string]any   `json:"pod_overrides,omitempty" doc:"kubernetes: deep-merged into the Pod. Keys that could raise its privileges are refused."`
}

// Mount shows a directory or file of an engine's host in a container.
type Mount struct {
	Host      string `json:"host"`
	Container string `json:"container"`
	Readonly  bool   `json:"readonly,omitempty"`
}

// Type is the type of provider that the sandbox was placed on, or empty if the worker is to choose.
func (s Sandbox) Type() string {
	if s.Resolved == nil {
		return ""
	}
	return s.Resolved.Type
}

// Underlay fills in what the order left out from a template's settings.
func (c *Container) Underlay(under Container) {
	if c.Image == "" && c.Dockerfile == "" {
		c.Image, c.Dockerfile, c.Context = under.Image, under.Dockerfile, slices.Clone(under.Context)
		// A password goes only to the registry that it was stored for.
		c.RegistrySecret = cmp.Or(c.RegistrySecret, under.RegistrySecret)
	}
	if c.Entrypoint.IsZero() && c.Args == nil {
		c.Entrypoint, c.Args = under.Entrypoint, under.Args
	}
	c.User, c.Workdir = cmp.Or(c.User, under.User), cmp.Or(c.Workdir, under.Workdir)
}

// Anchor replaces a Dockerfile's path, relative to dir, with its text.
func (c *Container) Anchor(field, dir string) error {
	if !namesFile(c.Dockerfile) {
		return nil
	}
	name := c.Dockerfile
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	text, err := input.ReadFile(name)
	if err != nil {
		return input.Refuse(field+".dockerfile", "%v", err)
	}
	c.Dockerfile = strings.TrimPrefix(string(text), "\ufeff") + "\n"
	return nil
}

// namesFile tells a path from a Dockerfile, whose shortest is "FROM x".
func namesFile(dockerfile string) bool {
	return dockerfile != "" && !strings.Contains(dockerfile, "\n") && !strings.HasPrefix(strings.ToUpper(dockerfile), "FROM ")
}

// Complete normalises the settings and records what is wrong with them on any provider.
func (c *Container) Complete(ps *input.Problems, field string) {
	c.Image = strings.TrimSpace(c.Image)
	checkImage(ps, field+".image", c.Image)
	if c.Image != "" && c.Dockerfile != "" {
		ps.Add(field+".dockerfile", "takes the place of image; keep one")
	}
	if c.Context != nil && c.Dockerfile == "" {
		ps.Add(field+".context", "applies only with a dockerfile")
	}
	completeFiles(ps, field+".context", c.Context)
	for i, f := range c.Context {
		if f.Source.Kind == FileSecret || strings.HasPrefix(f.Path, HomePrefix) {
			ps.Add(input.Index(field+".context", i), "an image is kept and has no home directory, so it can take neither a secret nor a path with ~/")
		}
	}
	if c.RegistrySecret != "" {
		CheckName(ps, field+".registry_secret", c.RegistrySecret)
	}
	if c.User != "" && !userName().MatchString(c.User) {
		ps.Add(field+".user", "%q is not a user; write a name or a number, like node or 1000:1000", input.Clip(c.User))
	}
	if !c.Entrypoint.IsZero() {
		CheckCommand(ps, field+".entrypoint", c.Entrypoint)
	} else if c.Args != nil {
		ps.Add(field+".args", "are for an entrypoint; give one, since the image's own does not run")
	}
	checkArguments(ps, field+".args", c.Args...)
	if c.Workdir != "" {
		if c.Workdir = path.Clean(c.Workdir); !Below(c.Workdir, "/workspace") {
			CheckMountPoint(ps, field+".workdir", c.Workdir)
		}
	}
}

func checkImage(ps *input.Problems, field, image string) {
	if image == "" {
		return
	}
	if _, err := reference.ParseAnyReference(image); err != nil {
		ps.Add(field, "%q is not an image's name; write it like node:22 or ghcr.io/org/image:tag", input.Clip(image))
	}
}

// Below reports whether a clean path is dir or lies in it.
func Below(name, dir string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(dir, "/")+"/")
}

// CheckMountPoint records a problem unless a path of a container is free to be covered.
func CheckMountPoint(ps *input.Problems, field, name string) {
	own := []string{"/workspace", "/home/agent", "/tmp", "/artifacts", "/run/drydock", "/var/run/drydock", "/.drydock", "/proc", "/sys", "/dev", "/etc/passwd", "/etc/group", "/etc/resolv.conf"}
	name = path.Clean(name)
	if !path.IsAbs(name) || strings.ContainsAny(name, "\x00\n") {
		ps.Add(field, "%q is not an absolute path", input.Clip(name))
	} else if slices.ContainsFunc(own, func(dir string) bool { return Below(name, dir) || Below(dir, name) }) || slices.Contains([]string{"/usr", "/bin", "/lib"}, name) {
		ps.Add(field, "the sandbox needs %s for itself; choose another path, like /data", input.Clip(name))
	}
}

// Complete normalises an operator's settings and records what is wrong.
func (c *Connection) Complete(ps *input.Problems) {
	if !ps.Choose("type", &c.Type, Local, Docker, Kubernetes) {
		return
	}
	ps.Only("", *c, "a provider of type "+c.Type, map[string][]string{
		Local:      {"type"},
		Docker:     {"type", "defaultImage", "runtimeClass", "host", "certPath", "allowMounts", "allowBuilds"},
		Kubernetes: {"type", "defaultImage", "runtimeClass", "kubeconfig", "kubeContext", "namespace", "runtimeImage", "pullSecrets", "allowVolumes", "allowOpenNetwork"},
	}[c.Type]...)
	checkImage(ps, "defaultImage", c.DefaultImage)
	checkImage(ps, "runtimeImage", c.RuntimeImage)
	if c.Host != "" && !strings.HasPrefix(c.Host, "unix:///") && (!strings.HasPrefix(c.Host, "tcp://") || strings.Contains(c.Host, "@")) {
		ps.Add("host", "write unix:///path/to/docker.sock or tcp://host:port")
	}
	absolute := func(field string, name *string) {
		if *name = path.Clean(*name); !path.IsAbs(*name) {
			ps.Add(field, "write an absolute path")
		}
	}
	for i := range c.AllowMounts {
		absolute(input.Index("allowMounts", i), &c.AllowMounts[i])
	}
	if c.CertPath != "" {
		absolute("certPath", &c.CertPath)
	}
	if c.Kubeconfig != "" {
		absolute("kubeconfig", &c.Kubeconfig)
	}
}

// Complete normalises the settings and records what is wrong with them on any provider.
func (r *Resources) Complete(ps *input.Problems, field string) {
	for i := range r.ExtraMounts {
		m, at := &r.ExtraMounts[i], input.Index(field+".extra_mounts", i)
		m.Host, m.Container = path.Clean(m.Host), path.Clean(m.Container)
		if !path.IsAbs(m.Host) {
			ps.Add(at+".host", "write an absolute path")
		}
		CheckMountPoint(ps, at+".container", m.Container)
	}
	for i := range r.PVCAccessModes {
		ps.Choose(input.Index(field+".pvc_access_modes", i), &r.PVCAccessModes[i], "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany")
	}
	if r.CPULimit > 0 && r.CPURequest > r.CPULimit {
		ps.Add(field+".cpu_request", "is more than cpu_limit")
	}
	if r.MemoryLimit > 0 && r.MemoryRequest > r.MemoryLimit {
		ps.Add(field+".memory_request", "is more than memory_limit")
	}
	for name, size := range map[string]Size{"memory_bytes": r.MemoryBytes, "memory_limit": r.MemoryLimit} {
		if size > 0 && size < 32<<20 {
			ps.Add(field+"."+name, "%s is too little; write at least 32Mi, with its unit", size)
		}
	}
	for i, v := range r.ExtraVolumes {
		refuseEscalation(ps, input.Index(field+".extra_volumes", i), v)
	}
	for i, m := range r.ExtraVolumeMounts {
		refuseEscalation(ps, input.Index(field+".extra_volume_mounts", i), m)
	}
	refuseEscalation(ps, field+".pod_overrides", r.PodOverrides)
}

// Check records the settings that the sandbox's provider does not take or allow. field is where its
// Container was written. If the worker is to choose the provider, the worker checks again.
func (s Sandbox) Check(ps *input.Problems, field string) {
	if namesFile(s.Dockerfile) {
		ps.Add(field+".dockerfile", "a server does not read its own disk; give the Dockerfile's text, or use the drydock command, which reads it")
	}
	if s.Type() == "" {
		return
	}
	p, kind := s.Resolved, "a provider of type "+s.Type()
	var container, resources []string
	switch p.Type {
	case Local:
		container = []string{"image", "registry_secret", "entrypoint", "args", "workdir"}
	case Docker:
		container = []string{"image", "dockerfile", "context", "registry_secret", "user", "entrypoint", "args", "workdir"}
		resources = []string{"extra_mounts", "cpu_cores", "memory_bytes"}
	case Kubernetes:
		container = []string{"image", "entrypoint", "args", "workdir"}
		resources = []string{"cpu_request", "cpu_limit", "memory_request", "memory_limit", "pvc_size", "pvc_access_modes", "storage_class", "extra_volumes", "extra_volume_mounts", "pod_overrides"}
	}
	ps.Only(field, s.Container, kind, container...)
	ps.Only("backend", p.Resources, kind, resources...)
	for i, m := range p.Resources.ExtraMounts {
		if p.Type == Docker && !slices.ContainsFunc(p.AllowMounts, func(dir string) bool { return Below(m.Host, dir) }) {
			ps.Add(input.Index("backend.extra_mounts", i)+".host", "%s is not below a path that the provider allows; an operator can add one to its allowMounts", input.Clip(m.Host))
		}
	}
}
