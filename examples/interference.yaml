# Small MPI messages beside heavy file writes on an InfiniBand fat-tree, for the interference command
# Try: fabricsim interference interference --remedies
# With --sweep it maps message size against request size. docs/studies/interference.md has more experiments.
topology: { kind: fat-tree, pods: 4, leavesPerPod: 6, hostsPerLeaf: 6 }
fabric: { kind: infiniband, host: { overhead: 600ns, copy: 0 } }
jobs:
  - name: mpi
    hosts: free # the 66 that io and its servers leave
    placement: random
    background: true
    workload: { kind: pairs, size: 4KiB, interval: 10us }
  - name: io
    hosts: 66
    placement: random
    workload: { kind: storage, servers: 12, layout: random, size: 1MiB, interval: 0us, iterations: 20 }
# Ten requests of each client, after its first two. Later the luckiest clients have finished, and the load falls.
measure: { from: 1ms, to: 5.5ms }
sweep:
  jobs.mpi.workload.size: [4KiB, 128KiB, 4MiB]
  request:
    4KiB: { jobs.io.workload.size: 4KiB, jobs.io.workload.iterations: 500, measure: { from: 100us, to: 1ms } }
    128KiB: { jobs.io.workload.size: 128KiB, jobs.io.workload.iterations: 48, measure: { from: 100us, to: 1ms } }
    4MiB: { jobs.io.workload.size: 4MiB, jobs.io.workload.iterations: 4, measure: { from: 100us, to: 3ms } }
