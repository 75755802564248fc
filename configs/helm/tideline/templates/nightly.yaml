{{- if .Values.nightly.enabled }}
{{- $nightly := .Values.nightly }}
{{- $gpu := $nightly.gpu.enabled }}
{{- $pod := ternary $nightly.gpu $nightly $gpu }}
{{- $shards := ternary 1 $nightly.shards $gpu }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-nightly
  namespace: {{ .Release.Namespace }}
data:
  fleet.yaml: {{ $nightly.fleet | quote }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}-nightly
  namespace: {{ .Release.Namespace }}
spec:
  schedule: {{ $nightly.schedule | quote }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: {{ $shards }}
      parallelism: {{ $shards }}
      backoffLimitPerIndex: 3
      activeDeadlineSeconds: 43200 # a stuck night must not keep the next from starting
      podFailurePolicy:
        rules:
          # An eviction is not the job's fault, and uses up no retry.
          - action: Ignore
            onPodConditions: [{type: DisruptionTarget, status: "True"}]
          # Bad input (2) and the gate's refusal (3) would only happen again. The other shards go on.
          # A crash exits 1, and is retried.
          - action: FailIndex
            onExitCodes: {containerName: nightly, operator: In, values: [2, 3]}
      template:
        metadata:
          labels:
            app.kubernetes.io/name: {{ .Release.Name }}-nightly
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          terminationGracePeriodSeconds: 60 # to save a checkpoint
          nodeSelector:
            kubernetes.io/arch: amd64
          {{- if $gpu }}
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          {{- end }}
          securityContext: {{- include "tideline.podSecurity" . | nindent 12 }}
          containers:
            - name: nightly
              image: {{ $pod.image | quote }}
              command: [tideline, nightly, /etc/tideline/fleet.yaml]
              args:
                - {{ print "--store=" .Values.store | quote }}
                {{- if $nightly.signKeySecret }}
                - --sign-key=/etc/tideline-key/tideline.key
                {{- end }}
                - --out=/var/lib/tideline/night
                - --textfile=/var/lib/tideline/metrics/tideline.prom
                - --shards={{ $shards }}
                - --threads={{ $pod.threads }}
                - --device={{ ternary "cuda" "cpu" $gpu }}
              {{- with $nightly.s3Secret }}
              envFrom:
                - secretRef: {name: {{ . | quote }}, optional: true}
              {{- end }}
              resources: {{- toYaml $pod.resources | nindent 16 }}
              terminationMessagePolicy: FallbackToLogsOnError
              securityContext: {{- include "tideline.containerSecurity" . | nindent 16 }}
              volumeMounts:
                - {name: settings, mountPath: /etc/tideline, readOnly: true}
                - {name: data, mountPath: /var/lib/tideline}
                - {name: scratch, mountPath: /tmp}
                {{- if $nightly.signKeySecret }}
                - {name: key, mountPath: /etc/tideline-key, readOnly: true}
                {{- end }}
          volumes:
            - name: settings
              configMap:
                name: {{ .Release.Name }}-nightly
            - name: data
              persistentVolumeClaim:
                claimName: {{ include "tideline.claim" . }}
            - name: scratch
              emptyDir: {}
            {{- with $nightly.signKeySecret }}
            - name: key
              secret: {secretName: {{ . | quote }}, defaultMode: 288} # 0440
            {{- end }}
{{- end }}
