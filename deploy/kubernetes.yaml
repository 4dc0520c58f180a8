# Two replicas behind a Service. Set the image to your own build of the Dockerfile. See docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: privacy-cost
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: privacy-cost}
  template:
    metadata:
      labels: {app.kubernetes.io/name: privacy-cost}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than the pause below and the service's deadline together.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: privacy-cost
          image: privacy-cost:1.3.0
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: PRIVACY_COST_API_KEYS
              valueFrom:
                secretKeyRef: {name: privacy-cost, key: api-keys}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The Service takes a moment to stop sending requests here.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "2", memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: privacy-cost
spec:
  selector: {app.kubernetes.io/name: privacy-cost}
  ports:
    - {name: http, port: 8000, targetPort: http}
