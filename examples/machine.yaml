# An all-reduce beside checkpoint writes on a fabric read from ibnetdiscover, for the interference command
#
# Try: fabricsim interference machine.yaml --remedies
# For your own cluster, set `path` to the output of ibnetdiscover, and add `routes:` with that of dump_fts.
# Then give each job its real hosts, as in hosts: ["node[01-08]"]. `fabricsim inspect PATH --nodes` lists the names.
topology: { kind: file, path: ./machine-fabric.txt }
fabric: infiniband
jobs:
  - name: solver
    hosts: 8
    placement: random
    workload: { kind: all-reduce, size: 1MiB, iterations: 4 }
  - name: checkpoint
    hosts: 10
    placement: random
    background: true # writes for as long as the solver runs
    workload: { kind: storage, servers: 2, size: 1MiB }
