package mirrors

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drydock/drydock/internal/base/input"
)

// condarc is the part of conda's settings that says where packages come from.
type condarc struct {
	Alias    string              `json:"channel_alias,omitempty" yaml:"channel_alias,omitempty"`
	Channels []string            `json:"channels,omitempty" yaml:"channels,omitempty"`
	Defaults []string            `json:"default_channels,omitempty" yaml:"default_channels,omitempty"`
	Custom   map[string]string   `json:"custom_channels,omitempty" yaml:"custom_channels,omitempty"`
	Mirrored map[string][]string `json:"mirrored_channels,omitempty" yaml:"mirrored_channels,omitempty"`
}

// overlay takes the settings that a later file gives a value.
func (c *condarc) overlay(later condarc) {
	c.Alias = cmp.Or(later.Alias, c.Alias)
	if later.Channels != nil {
		c.Channels = later.Channels
	}
	if later.Defaults != nil {
		c.Defaults = later.Defaults
	}
	if later.Custom != nil {
		c.Custom = later.Custom
	}
	if later.Mirrored != nil {
		c.Mirrored = later.Mirrored
	}
}

func (l *learner) conda() {
	var c condarc
	for _, file := range []string{
		l.inRoot("etc/conda/.condarc"), l.inRoot("etc/conda/condarc"), l.inConfig("conda/.condarc"), l.inConfig("conda/condarc"),
		l.inHome(".conda/.condarc"), l.inHome(".condarc"), l.inHome(".mambarc"), os.Getenv("CONDARC"),
	} {
		var later condarc
		if yaml.Unmarshal([]byte(l.read(file)), &later) != nil {
			l.malformed(file, "YAML")
		}
		c.overlay(later)
	}
	c.Alias = cmp.Or(os.Getenv("CONDA_CHANNEL_ALIAS"), c.Alias)
	if channels := os.Getenv("CONDA_CHANNELS"); channels != "" {
		c.Channels = strings.Split(channels, ",")
	}
	l.noteCondaForge(c)
	c.Alias, c.Channels, c.Defaults = l.condaChannel(c.Alias), forBox(c.Channels, l.condaChannel), forBox(c.Defaults, l.condaChannel)
	for _, name := range slices.Sorted(maps.Keys(c.Custom)) {
		if c.Custom[name] = l.condaChannel(c.Custom[name]); c.Custom[name] == "" {
			delete(c.Custom, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Mirrored)) {
		c.Mirrored[name] = forBox(c.Mirrored[name], l.condaChannel)
	}
	if text, err := input.FormatYAML(c); err == nil && strings.Contains(string(text), ":") {
		l.Files[".condarc"] = text
	}
}

// condaChannel is mirror for a channel, which may be a bare name. A token in the path (/t/TOKEN/)
// is dropped: it must not enter the box, and the proxy adds credentials only to headers and queries.
func (l *learner) condaChannel(channel string) string {
	if channel = strings.TrimSpace(os.ExpandEnv(channel)); !strings.Contains(channel, ":") {
		return channel
	}
	if before, after, ok := strings.Cut(channel, "/t/"); ok {
		_, rest, _ := strings.Cut(after, "/")
		channel = before + "/" + rest
	}
	return l.mirror(channel)
}
