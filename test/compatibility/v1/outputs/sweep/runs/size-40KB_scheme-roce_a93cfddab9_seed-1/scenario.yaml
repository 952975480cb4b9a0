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
  kind: roce # default
  mtu: 4096B # default
  framing:
    header: 82B # default
    minPayload: 2B # default
    ack: 86B # default
    selectiveAck: 16B # default
    cnp: 98B # default
    timeStep: 1ps # default
    pause: 84B # default
  buffer: auto # default
  pfc:
    kind: dynamic # default
    alpha: 0.125 # default
    byRate: [] # default
    reserve: 4096B # default
    resumeGap: 3072B # default
    headroom: auto # default
  switchDelay: 0us # default
  ecn:
    enabled: true # default
    kmin: 32us # default
    kmax: 128us # default
    pmax: 0.2 # default
    byRate: [] # default
  tieBreak: rotate # default
  loss: 0 # default
  convergence: 1ms # default
transport:
  congestion:
    kind: hpcc
    targetUtilization: 0.95 # default
    additiveIncrease: 0.04% # default
    maxStage: 0 # default
    fastReact: true # default
    sampleFeedback: false # default
    hops: 0 # default
    byteUnit: 1 # default
    queueUnit: 1 # default
    minRate: 1% # default
    window: 1bdp # default
    windowFollowsRate: true # default
  balancing:
    kind: ecmp # default
    hashSeed: random # default
  ackPriority: data # default
  recovery: auto # default
  ackEvery: 0 # default
  pacing: true # default
  baseRtt: path # default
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
