package schema

import (
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/pkg/order"
)

// These stand for types that have a choice among what is built in, which pkg/ cannot know.
type (
	integrationSchema forge.Integration
	triggerSchema     trigger.Trigger
	agentSchema       order.Agent
)

func (integrationSchema) TransformSchema(_ huma.Registry, s *huma.Schema) *huma.Schema {
	setEnum(s.Properties["type"], forge.IntegrationTypes())
	return s
}

func (triggerSchema) TransformSchema(_ huma.Registry, s *huma.Schema) *huma.Schema {
	setEnum(s.Properties["kind"], trigger.Kinds())
	return s
}

// TransformSchema names the built-in agents that the field's own description leaves out.
func (agentSchema) TransformSchema(_ huma.Registry, s *huma.Schema) *huma.Schema {
	field := s.Properties["type"]
	for _, a := range agent.BuiltIn() {
		if !slices.Contains(strings.Split(field.Description, ", "), a.Name) {
			field.Description = strings.Replace(field.Description, ", "+order.AgentACP+",", ", "+a.Name+", "+order.AgentACP+",", 1)
		}
	}
	return s
}

func setEnum(s *huma.Schema, choices []string) {
	for _, choice := range choices {
		s.Enum = append(s.Enum, choice)
	}
	s.PrecomputeMessages()
}
