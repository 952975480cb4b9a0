# Every setting in force. Running this file repeats the run.
# A comment marks a value that is the default, or an algorithm's default. The others are the scenario's own.

formatVersion: 1 # default
seed: 1 # default
engine: packet # default
topology:
  kind: star
  hosts: 3
  rate: 100Gbps # default
  delay: 1us # default
fabric:
  kind: ultra-ethernet
  mtu: 4096B # default
  framing:
    header: 64B # default
    minPayload: 0B # default
    ack: 64B # default
    selectiveAck: 0B # default
    cnp: 64B # default
    timeStep: 1ps # default
    trimmed: 64B # default
  queue: 1bdp # default
  trimming: true # default
  switchDelay: 0us # default
  ecn:
    enabled: true # default
    kmin: 0.2bdp # from nscc
    kmax: 0.8bdp # from nscc
    pmax: 1 # from nscc
    byRate: [] # default
  tieBreak: rotate # default
  loss: 0 # default
  convergence: 1ms # default
transport:
  congestion:
    kind: nscc # default
    target: "0" # default
    maxWindow: 1.5 # default
    initialWindow: unlimited # default
    decreaseGain: 0.8 # default
    delayGain: 0.0125 # default
    quickAdaptGate: 0.125 # default
  balancing:
    kind: mixed # default
    entropies: 64 # default
  ackPriority: control # from nscc
  recovery: auto # default
  ackEvery: 16KiB # default
  pacing: true # default
  baseRtt: longest # from nscc
  timeout: auto # default
  retries: 50 # default
  nackInterval: never # default
jobs:
  - name: in
    hosts: free # default
    placement: packed # default
    start: 0us # default
    lane: 0 # default
    workload:
      kind: incast
      size: 40KB
measure:
  from: 0us # default
  sizeBins: 1 # default
  convergence:
    maxFlows: 512 # default
    jain: 0.95 # default
    utilization: 0.9 # default
    share: 0.5 # default
