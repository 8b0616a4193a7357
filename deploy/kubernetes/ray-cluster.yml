# Three nodes under the KubeRay operator. docs/cluster.md has the steps, and the secret that this needs.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: voronoid
spec:
  rayVersion: "2.61.0"
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # so that no worker runs on the head
      disable-usage-stats: "true"
    template:
      spec:
        containers:
          - name: ray
            image: voronoid-ray
            imagePullPolicy: IfNotPresent
            resources:
              limits: {cpu: "1", memory: 2Gi}
  workerGroupSpecs:
    - groupName: nodes
      replicas: 3
      minReplicas: 1
      maxReplicas: 100
      rayStartParams:
        disable-usage-stats: "true"
        # One worker to a pod, since they have fixed ports. A lost pod's worker waits for the pod that replaces it.
        resources: '"{\"voronoid\": 1}"'
      template:
        metadata:
          labels: {app.kubernetes.io/name: voronoid-node}
        spec:
          containers:
            - name: ray
              image: voronoid-ray
              imagePullPolicy: IfNotPresent
              ports:
                - {name: grpc, containerPort: 50051}
                - {name: http, containerPort: 9464}
              env:
                - name: PGPASSWORD
                  valueFrom: {secretKeyRef: {name: voronoid, key: database-password}}
              volumeMounts:
                - {name: tokens, mountPath: /etc/voronoid, readOnly: true}
              # This keeps a pod out of the service until its worker listens.
              readinessProbe:
                httpGet: {path: /healthz, port: http}
                periodSeconds: 5
              resources:
                limits: {cpu: "4", memory: 8Gi}
          volumes:
            - name: tokens
              secret:
                secretName: voronoid
                items: [{key: tokens.toml, path: tokens.toml}]
---
apiVersion: v1
kind: Service
metadata:
  name: voronoid
spec:
  selector: {app.kubernetes.io/name: voronoid-node}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 9464, targetPort: http}
