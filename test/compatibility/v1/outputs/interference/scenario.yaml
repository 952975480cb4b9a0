# Every setting in force. Running this file repeats the run.
# A comment marks a value that is the default, or an algorithm's default. The others are the scenario's own.

formatVersion: 1 # default
seed: 1 # default
engine: packet # default
topology:
  kind: leaf-spine
  leaves: 2
  spines: 1
  hostsPerLeaf: 2
  rate: 100Gbps # default
  delay: 50ns # default
  parallelLinks: 1 # default
fabric:
  kind: infiniband
  mtu: 4096B # default
  framing:
    header: 26B # default
    minPayload: 0B # default
    ack: 30B # default
    selectiveAck: 0B # default
    cnp: 42B # default
    timeStep: 1ps # default
  buffer: auto # default
  arbitration: [] # default
  highLimit: 255 # default
  host:
    overhead: 800ns # default
    gap: 140ns # default
    copy: 16KiB # default
    copyRate: 28Gbps # default
  forwarding: cut-through # default
  switchDelay: 90ns # default
  ecn:
    enabled: false # default
    kmin: 2us # default
    kmax: 16us # default
    pmax: 0.2 # default
    byRate: [] # default
  tieBreak: rotate # default
  loss: 0 # default
  convergence: 1ms # default
transport:
  congestion:
    kind: none # default
    rate: 100% # default
    window: unlimited # default
  balancing:
    kind: d-mod-k # default
  ackPriority: data # default
  recovery: auto # default
  ackEvery: 64KiB # default
  pacing: true # default
  baseRtt: path # default
  timeout: auto # default
  retries: 50 # default
  nackInterval: never # default
jobs:
  - name: mpi
    hosts: [ 0, 2 ]
    placement: packed # default
    start: 0us # default
    lane: 0 # default
    workload:
      kind: pairs
      size: 4KiB
      interval: 1us
      iterations: 4
      jitter: 0.05 # default
      stagger: true # default
  - name: io
    hosts: [ 1 ]
    placement: packed # default
    start: 0us # default
    lane: 0 # default
    workload:
      kind: storage
      servers: [ 3 ]
      size: 128KiB
      stripes: 1 # default
      interval: 0us # default
      iterations: 2
      jitter: 0.05 # default
      stagger: true # default
measure:
  from: 0us # default
  sizeBins: 1 # default
  convergence:
    maxFlows: 512 # default
    jain: 0.95 # default
    utilization: 0.9 # default
    share: 0.5 # default
