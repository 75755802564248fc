{{- if .Values.controller.enabled }}
{{- $name := print .Release.Name "-controller" }}
{{- $controller := .Values.controller }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
data:
  controller.yaml: | {{- include "tideline.config" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    app.kubernetes.io/name: {{ $name }}
spec:
  selector:
    app.kubernetes.io/name: {{ $name }}
  # A replica that lacks its input is unready, and that is when its page and its answer to KEDA matter most.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 9480, targetPort: http}
---
# A StatefulSet, so that each replica's last good policies and histories outlast its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
spec:
  serviceName: {{ $name }}
  replicas: {{ $controller.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ $name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ $name }}
      annotations:
        # The file is read only at start.
        tideline/config-checksum: {{ include "tideline.config" . | sha256sum | quote }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "9480"
    spec:
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: 60 # to save a large fleet's histories
      securityContext: {{- include "tideline.podSecurity" . | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: {{ $name }}
      containers:
        - name: controller
          image: {{ $controller.image | quote }}
          args: [/etc/tideline/controller.yaml]
          {{- with $controller.s3Secret }}
          envFrom:
            - secretRef: {name: {{ . | quote }}, optional: true}
          {{- end }}
          ports:
            - {name: http, containerPort: 9480}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources: {{- toYaml $controller.resources | nindent 12 }}
          securityContext: {{- include "tideline.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/tideline, readOnly: true}
            - {name: state, mountPath: /var/lib/tideline-state}
            - {name: data, mountPath: /var/lib/tideline/traces, subPath: traces}
            - {name: data, mountPath: /var/lib/tideline/store, subPath: store, readOnly: true}
            {{- if $controller.secret }}
            - {name: secret, mountPath: /etc/tideline-secrets, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ include "tideline.claim" . }}
        {{- with $controller.secret }}
        - name: secret
          secret: {secretName: {{ . | quote }}, defaultMode: 288} # 0440
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: {{ $controller.stateSize }}
{{- end }}
