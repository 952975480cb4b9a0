topology: { kind: leaf-spine, leaves: 2, spines: 1, hostsPerLeaf: 2 }
fabric: infiniband
jobs:
  - name: mpi
    hosts: [0, 2]
    workload: { kind: pairs, size: 4KiB, interval: 1us, iterations: 4 }
  - name: io
    hosts: [1]
    workload: { kind: storage, servers: [3], size: 128KiB, iterations: 2 }
sweep:
  jobs.mpi.workload.size: [4KiB, 16KiB]
