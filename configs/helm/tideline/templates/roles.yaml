{{- define "tideline.discoveryRules" }}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
{{- if has "beside-hpa" .allow }}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [patch]}
{{- end }}
{{- if has "act" .allow }}
- {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [patch]}
{{- end }}
{{- if .allow }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}
{{- end }}

{{- define "tideline.workloadRules" }}
- {apiGroups: [apps], resources: [{{ .preset }}s], resourceNames: [{{ .name | quote }}], verbs: [get]}
{{- if eq (.mode | default "") "act" }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- if not (or .keda .beside_hpa) }}
- {apiGroups: [apps], resources: [{{ .preset }}s/scale], resourceNames: [{{ .name | quote }}], verbs: [patch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
{{- end }}
{{- end }}
{{- /* In shadow mode too, so that the HPA can be given its settings back. */}}
{{- if .beside_hpa }}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, patch]}
{{- end }}
{{- end }}

{{- if .Values.controller.enabled }}
{{- $name := print .Release.Name "-controller" }}
{{- $own := .Release.Namespace }}

{{- /* All that the controller may do, by namespace; "*" is the whole cluster. */}}
{{- $lease := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $rules := dict $own (list (merge $lease (dict "resourceNames" (list $name) "verbs" (list "get" "update")))) }}
{{- range dig "discovery" "namespaces" list (include "tideline.config" . | fromYaml) }}
  {{- $more := include "tideline.discoveryRules" $.Values.controller | fromYamlArray }}
  {{- $_ := set $rules . (concat (get $rules . | default list) $more) }}
{{- end }}
{{- range (include "tideline.workloads" . | fromYaml).all }}
  {{- if has .preset (list "deployment" "statefulset") }}
    {{- $more := include "tideline.workloadRules" . | fromYamlArray }}
    {{- $_ := set $rules .namespace (concat (get $rules .namespace | default list) $more) }}
  {{- end }}
{{- end }}
{{- range $namespace, $more := .Values.controller.extraRules }}
  {{- $_ := set $rules $namespace (concat (get $rules $namespace | default list) $more) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $own }}
---
# It is made here, since the right to create one cannot be limited to a name.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ $name }}
  namespace: {{ $own }}
{{- range $namespace, $list := $rules }}
{{- $kind := ternary "ClusterRole" "Role" (eq $namespace "*") }}
{{- $role := ternary $name (print $name "-" $own) (eq $namespace $own) }}
{{- $metadata := ternary (dict "name" $role) (dict "name" $role "namespace" $namespace) (eq $namespace "*") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- uniq $list | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $role | quote }} }
subjects:
  - {kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ $own | quote }} }
{{- end }}
{{- end }}
