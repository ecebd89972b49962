{{- $name := include "drydock.name" . }}
{{- $namespace := include "drydock.sandboxes" . | quote }}
{{- if .Values.sandboxes.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # It holds the claims of persistent workspaces.
    helm.sh/resource-policy: keep
{{- end }}
{{- with .Values.sandboxes.quota }}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: {{ $name }}, namespace: {{ $namespace }}}
spec:
  hard: {{ toJson . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $name }}-pods, namespace: {{ $namespace }}}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, list, watch, delete]}
  # A WebSocket is a GET, which newer API servers also authorise as a create.
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [drydock-{{ $name }}], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $name }}-claims, namespace: {{ $namespace }}}
rules:
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, get, delete]}
{{- range $role, $services := dict "pods" (list "materializer" "executor" "verifier") "claims" (list "executor") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ $name }}-{{ $role }}, namespace: {{ $namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-{{ $role }}}
subjects:
  {{- range $services }}
  - {kind: ServiceAccount, name: {{ $name }}-{{ . }}, namespace: {{ $.Release.Namespace | quote }}}
  {{- end }}
{{- end }}
