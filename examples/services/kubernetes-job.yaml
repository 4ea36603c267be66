# Four workers for the team "port". See docs/machines.md. This example has not been run.
apiVersion: batch/v1
kind: Job # ends with the team, where a Deployment would start it again
metadata: { name: teamwright-port }
spec:
  parallelism: 4
  template:
    spec:
      restartPolicy: OnFailure
      hostUsers: false # Kubernetes allows procMount only in a user namespace
      terminationGracePeriodSeconds: 1800
      containers:
        - name: worker
          image: registry.example.com/teamwright-worker # Node, git, tini, bubblewrap, socat, Teamwright, the agents, your tools
          securityContext: # the sandbox needs user namespaces, mounts and a /proc of its own
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
            procMount: Unmasked
          command: [tini, --, sh, -ec]
          args:
            - |
              [ -d project ] || git clone "$REPOSITORY" project
              cd project
              exec teamwright worker --team port
          workingDir: /work
          env: [{ name: TEAMWRIGHT_HOME, value: /work/home }]
          envFrom: [{ secretRef: { name: teamwright } }] # TEAMWRIGHT_DB, REPOSITORY and the keys
          volumeMounts: [{ name: work, mountPath: /work }]
      volumes: [{ name: work, emptyDir: {} }] # what has not been pushed goes with the pod
