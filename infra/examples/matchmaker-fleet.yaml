apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: lobby
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: default
          containerPort: 7654
      lists:
        players:
          capacity: 4
      template:
        spec:
          containers:
            - name: game
              image: berth-example-game
