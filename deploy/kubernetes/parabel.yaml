# Two replicas that serve one store in a bucket. Set the image and the store's URL, and publish a
# model there: until the store holds one, a pod exits and says so. The pods only read the bucket.
# Their credentials come from the pod's role, or else from a secret:
#   kubectl create secret generic parabel-s3 --from-literal AWS_REGION=... \
#     --from-literal AWS_ACCESS_KEY_ID=... --from-literal AWS_SECRET_ACCESS_KEY=...
apiVersion: apps/v1
kind: Deployment
metadata:
  name: parabel
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: parabel }
  template:
    metadata:
      labels: { app.kubernetes.io/name: parabel }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8000" }
    spec:
      automountServiceAccountToken: false
      # Or the Service below would set PARABEL_PORT to a URL.
      enableServiceLinks: false
      # The drain, and then up to 12 seconds for open requests.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: parabel
          image: parabel:2.0.0
          args: [serve, "s3://ads/parabel"]
          envFrom:
            - secretRef: { name: parabel-s3, optional: true }
          env:
            - { name: PARABEL_WORKERS, value: "2" }
            - { name: PARABEL_DRAIN_SECONDS, value: "10" }
            # In the pod's volume, so that a container that restarts does not compile again.
            - { name: NUMBA_CACHE_DIR, value: /tmp/kernels }
            - name: PARABEL_API_KEY
              valueFrom:
                secretKeyRef: { name: parabel, key: api-key, optional: true }
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 10
            timeoutSeconds: 10
          # A core for each worker, and no CPU limit, since throttling shows in the p99. The memory
          # is for models of up to 500 MB: three of them are mapped while a canary is replaced.
          resources:
            requests: { cpu: "2", memory: 3Gi }
            limits: { memory: 3Gi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        # For the compiled kernels, and the pod's own copy of what it serves.
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: parabel
spec:
  selector: { app.kubernetes.io/name: parabel }
  ports:
    - { name: http, port: 8000, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: parabel
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: parabel }
