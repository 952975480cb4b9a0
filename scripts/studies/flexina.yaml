# The whole study's axes, in the order of its tables. "example" stands for what examples/flexina.yaml has in that place.
aggregation.region: example
aggregation.header: example
experiment:
  star-ample: example
  star-scarce: example
  link-2: example
  link-5: example
  link-load: example
  racks-8: example
  # As racks-8, with more jobs. Uplinks are tapered 2:1 for 16 jobs, and 4:1 for 32.
  racks-16:
    topology: &eight-racks { kind: leaf-spine, leaves: 8, spines: 8, hostsPerLeaf: 16 }
    aggregation.slots: 256
    jobs: &sixteen
      - &vgg8
        hosts: 8
        placement: random
        background: true
        workload: { kind: parameter-server, size: 1031KB, compute: 100us, fragment: 1984B }
      - &resnet4
        hosts: 4
        placement: random
        background: true
        workload: { kind: parameter-server, size: 191KB, compute: 100us, fragment: 1984B }
      - &vgg4
        hosts: 4
        placement: random
        background: true
        workload: { kind: parameter-server, size: 1031KB, compute: 100us, fragment: 1984B }
      - &resnet8
        hosts: 8
        placement: random
        background: true
        workload: { kind: parameter-server, size: 191KB, compute: 100us, fragment: 1984B }
      - *vgg8
      - *resnet4
      - *vgg4
      - *resnet8
      - *vgg8
      - *resnet4
      - *vgg4
      - *resnet8
      - *vgg8
      - *resnet4
      - *vgg4
      - *resnet8
      - &clock { name: clock, start: 2ms, workload: { kind: flows, list: [{ src: 0, dst: 1, size: 1 }] } }
  racks-32:
    topology: { kind: leaf-spine, leaves: 8, spines: 8, hostsPerLeaf: 32 }
    aggregation.slots: 512
    jobs:
      [
        *vgg8,
        *resnet4,
        *vgg4,
        *resnet8,
        *vgg8,
        *resnet4,
        *vgg4,
        *resnet8,
        *vgg8,
        *resnet4,
        *vgg4,
        *resnet8,
        *vgg8,
        *resnet4,
        *vgg4,
        *resnet8,
        *vgg8,
        *resnet4,
        *vgg4,
        *resnet8,
        *vgg8,
        *resnet4,
        *vgg4,
        *resnet8,
        *vgg8,
        *resnet4,
        *vgg4,
        *resnet8,
        *vgg8,
        *resnet4,
        *vgg4,
        *resnet8,
        *clock,
      ]
  # racks-16, where in four jobs one worker computes for twice as long.
  racks-stragglers:
    topology: *eight-racks
    aggregation.slots: 256
    jobs: *sixteen
    jobs.0.stragglers: &late [{ rank: 0, slowdown: 2 }]
    jobs.5.stragglers: *late
    jobs.10.stragglers: *late
    jobs.15.stragglers: *late
  # racks-16, where each link loses one packet in 1,000.
  racks-loss:
    topology: *eight-racks
    aggregation.slots: 256
    jobs: *sixteen
    fabric.loss: 0.001
scheme:
  flexina: example
  none: example
  static: example
  atp: example
  a2tp: example
  selective-atp: example
  selective-a2tp: example
  # The selective rivals with FlexINA's idealised mapping, and A2TP with the others' increase.
  grants-atp: { aggregation.kind: selective-atp, aggregation.mapping: grants }
  grants-a2tp: { aggregation.kind: selective-a2tp, aggregation.mapping: grants }
  selective-a2tp-5: { aggregation.kind: selective-a2tp, aggregation.increase: 5 }
  grants-a2tp-5: example
  # FlexINA's ablations.
  priority-1: { aggregation.priority: 1, aggregation.guard: 1 }
  priority-8: { aggregation.priority: 8, aggregation.guard: 1 }
  strict: { aggregation.strict: true, aggregation.guard: 1 }
  no-head: { aggregation.head: false, aggregation.guard: 1 }
  no-tail: { aggregation.tail: false, aggregation.guard: 1 }
  no-eviction: { aggregation.eviction: false, aggregation.guard: 1 }
  no-selection: { aggregation.selection: false, aggregation.guard: 1 }
  lend-idle: { aggregation.lendIdle: true, aggregation.guard: 1 }
  guard-0: { aggregation.guard: 0 }
