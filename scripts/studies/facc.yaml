# The whole study's axes, in the order of its tables. "example" stands for what examples/facc.yaml has in that place.
experiment:
  joins: example
  # A burst of 1 MB flows meets a long flow at its receiver.
  burst-8:
    topology: { kind: star, hosts: 130 }
    jobs:
      - { name: burst, hosts: 9, start: 500us, workload: &megabyte { kind: incast, size: 1MB } }
      - &long { name: long, hosts: all, workload: { kind: flows, list: [{ src: 129, dst: 0, size: 50MB }] } }
  burst-32: example
  burst-128:
    topology: { kind: star, hosts: 130 }
    jobs: [{ name: burst, hosts: 129, start: 500us, workload: *megabyte }, *long]
  victim: example
  two-bottlenecks: example
  sprayed:
    topology: { kind: leaf-spine, leaves: 8, spines: 8, hostsPerLeaf: 8 }
    transport.balancing: spray
    jobs: [{ name: permutation, workload: { kind: permutation, size: 8MB } }]
  search-30:
    topology: &cluster { kind: leaf-spine, leaves: 8, spines: 8, hostsPerLeaf: 16, uplinkRate: 200Gbps }
    jobs:
      - { name: search, hosts: all, workload: { kind: poisson, sizes: web-search, load: 0.3, duration: 5ms } }
      - &incasts
        name: incasts
        hosts: all
        workload: { kind: poisson, sizes: 500KB, fanIn: 32, load: 0.02, duration: 5ms }
  search-50: example
  search-70:
    topology: *cluster
    jobs:
      - { name: search, hosts: all, workload: { kind: poisson, sizes: web-search, load: 0.7, duration: 5ms } }
      - *incasts
  all-to-all:
    topology: *cluster
    jobs: [{ name: messages, workload: { kind: all-to-all, size: 16MiB } }]
  all-reduce:
    topology: *cluster
    jobs: [{ name: messages, placement: random, workload: { kind: all-reduce, size: 8MiB } }]
scheme:
  facc: example
  dcqcn: example
  timely: example
  hpcc: example
  rocc: example
  no-severe-cut: example
  no-kp: { transport.congestion.kp: 0 }
  no-ki: { transport.congestion.ki: 0 }
  gains-x2: { transport.congestion.kp: 0.5, transport.congestion.ki: 0.5 }
  gains-x4: { transport.congestion.kp: 1, transport.congestion.ki: 1 }
  through-receiver: { transport.congestion.notifyBy: ack }
  blame-all: { transport.congestion.blameShare: 0 }
  no-victim-silence: example
  whole-path: { transport.congestion.worstPort: false }
  part-flow: { transport.congestion.wholeFlow: false }
