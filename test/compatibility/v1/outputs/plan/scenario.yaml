# Every setting in force. Running this file repeats the run.
# A comment marks a value that is the default, or an algorithm's default. The others are the scenario's own.

formatVersion: 1 # default
seed: 1 # default
engine: packet # default
topology:
  kind: leaf-spine
  leaves: 2
  spines: 2
  hostsPerLeaf: 2
  rate: 16Gbps # default
  delay: 50ns # default
  parallelLinks: 1 # default
fabric:
  kind: rapidio
  mtu: 256B # default
  framing:
    header: 20B # default
    minPayload: 8B # default
    ack: 12B # default
    selectiveAck: 0B # default
    cnp: 12B # default
    timeStep: 1ps # default
  buffers: 7 # default
  forwarding: cut-through # default
  switchDelay: 100ns # default
  ecn:
    enabled: false # default
    kmin: 1us # default
    kmax: 4us # default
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
  ackPriority: control # default
  recovery: auto # default
  ackEvery: 4416B # default
  pacing: true # default
  baseRtt: path # default
  timeout: auto # default
  retries: 50 # default
  nackInterval: never # default
jobs:
  - name: turn
    hosts: free # default
    placement: packed # default
    start: 0us # default
    lane: 0 # default
    workload:
      kind: many-to-many
      senders: 2
      receivers: 2
      size: 1KiB
      schedule: optimal # default
      iterations: 1 # default
measure:
  from: 0us # default
  sizeBins: 1 # default
  convergence:
    maxFlows: 512 # default
    jain: 0.95 # default
    utilization: 0.9 # default
    share: 0.5 # default
