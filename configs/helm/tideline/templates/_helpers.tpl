{{- define "tideline.claim" -}}
{{ .Values.volume.existingClaim | default .Release.Name }}
{{- end }}

{{- define "tideline.podSecurity" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
fsGroup: 65532
fsGroupChangePolicy: OnRootMismatch
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "tideline.containerSecurity" -}}
readOnlyRootFilesystem: true
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
{{- end }}

{{/* The controller's file, with what the chart adds. */}}
{{- define "tideline.config" -}}
{{- $config := deepCopy .Values.controller.config }}
{{- $_ := set $config "listen" "0.0.0.0:9480" }}
{{- $_ := set $config "state" "/var/lib/tideline-state" }}
{{- $lease := dict "name" (print .Release.Name "-controller") "namespace" .Release.Namespace }}
{{- $_ := set $config "lease" (merge $lease ($config.lease | default dict)) }}
{{- $_ := set $config "policy" (merge ($config.policy | default dict) (dict "store" .Values.store)) }}
{{- /* Those that tideline assess names are not in the pod. */}}
{{- $_ := unset $config.policy "file" }}
{{- if or $config.service (not $config.discovery) }}
  {{- $_ := unset $config "discovery" }}
{{- else if not $config.discovery.namespaces }}
  {{- $_ := set $config.discovery "namespaces" (list .Release.Namespace) }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{/* The listed services that have a Kubernetes target, each with the keys that it inherits. */}}
{{- define "tideline.workloads" -}}
{{- $config := include "tideline.config" . | fromYaml }}
{{- $workloads := list }}
{{- range $config.services | default (list dict) }}
  {{- $service := mergeOverwrite (deepCopy (omit $config "services")) . }}
  {{- $target := dig "target" "kubernetes" dict $service }}
  {{- if and $service.service $target.name $target.namespace }}
    {{- $_ := set $target "name" (replace "$__service" $service.service $target.name) }}
    {{- $_ := set $target "namespace" (replace "$__service" $service.service $target.namespace) }}
    {{- $workloads = append $workloads (merge (pick $service "service" "mode" "limits") $target) }}
  {{- end }}
{{- end }}
{{- toYaml (dict "all" $workloads) }}
{{- end }}
