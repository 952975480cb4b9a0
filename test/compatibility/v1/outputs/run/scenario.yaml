# Every setting in force. Running this file repeats the run.
# A comment marks a value that is the default, or an algorithm's default. The others are the scenario's own.

formatVersion: 1 # default
seed: 3
engine: packet # default
topology:
  kind: leaf-spine
  leaves: 4
  spines: 2
  hostsPerLeaf: 4
  rate: 100Gbps # default
  delay: 1us # default
  parallelLinks: 1 # default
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
    kmin: 20KB
    kmax: 100KB
    pmax: 0.2 # default
    byRate: [] # default
  tieBreak: rotate # default
  loss: 0 # default
  convergence: 1ms # default
transport:
  congestion:
    kind: dcqcn # default
    gain: 0.00390625 # default
    alphaPeriod: max(1us, 0.0625rtt) # default
    cutPeriod: max(4us, 0.25rtt) # default
    increasePeriod: max(300us, 18.75rtt) # default
    fastRecoverySteps: 1 # default
    additiveIncrease: 0.02% # default
    hyperIncrease: 0.2% # default
    clampTarget: false # default
    notifyBy: cnp # default
    cnpInterval: 4us # default
    minRate: 1% # default
    window: 1bdp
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
  - name: ring
    hosts: 3
    placement: spread
    start: 0us # default
    lane: 0 # default
    transport:
      balancing:
        kind: spray
        entropies: 65536 # default
    workload:
      kind: all-reduce
      size: 48KiB
      algorithm: ring # default
      iterations: 1 # default
      queuePairs: 1 # default
  - name: tenant
    hosts: [ 1, 2 ]
    placement: packed # default
    start: 0us # default
    lane: 0 # default
    workload:
      kind: parameter-server
      server: 3
      size: 8KB
      compute: 0us # default
      iterations: 1 # default
  - name: exchange
    hosts: [ 12, 13, 14, 15 ]
    placement: packed # default
    start: 2us
    lane: 1
    workload:
      kind: many-to-many
      senders: 2
      receivers: 2
      size: 8KiB
      schedule: optimal # default
      iterations: 1 # default
  - name: io
    hosts: [ 9 ]
    placement: packed # default
    start: 0us # default
    lane: 0 # default
    workload:
      kind: storage
      servers: [ 10 ]
      size: 16KiB
      stripes: 1 # default
      interval: 1us
      iterations: 2
      jitter: 0.05 # default
      stagger: true # default
  - name: copy
    hosts: free # default
    placement: packed # default
    start: 0us # default
    lane: 0 # default
    workload:
      kind: flows
      list:
        - { src: 5, dst: 11, size: 100KB, start: 0 }
aggregation:
  kind: flexina
  slots: 64
  header: 58B # default
  ecn: 24480B # default
  resend: 200us # default
  selection: true # default
  priority: 4 # default
  strict: false # default
  head: true # default
  tail: true # default
  eviction: true # default
  guard: 8 # default
  lendIdle: false # default
faults:
  - at: 5us
    link: [ leaf0, spine1 ]
    rate: 25Gbps
    for: 5us
measure:
  from: 0us # default
  sizeBins: [ 10KB ]
  convergence:
    maxFlows: 512 # default
    jain: 0.95 # default
    utilization: 0.9 # default
    share: 0.5 # default
probes:
  ports:
    - [ leaf0, host3 ]
  flows:
    - { job: copy, row: 0 }
  interval: 2us
stop: 10ms
