/** Small, sound files of the formats that simulators use. */
export const NS3_TOPOLOGY =
  "4 1 4\n1\n0 1 100Gbps 1000ns 0\n2 1 25Gbps 0.002ms 0.001\n3 1 1Gbps 1e-6 0\n3 1 1Gbps 1us 0\n";
export const NS3_FLOWS = "3\n0 1 3 100 1000000 2.000000709\n2 1 3 200 500 2\n0 1 3 100 64000 2.5\n";
export const CSV_FLOWS = "src,dst,size,start\n0,1,1MB,0\n2,3,2500,1.5us\n";
export const SIZES = "0 0\n1000 50\n3000 100\n";
export const MATRIX = `Nodes 8
Connections 4
Triggers 2
0->1 id 1 start 40.5 size 1000 send_done_trigger 7
2->3 id 2 trigger 7 size 2000 recv_done_trigger 9
4->5 id 3 start 0 size 3000 send_done_trigger 9
6->7 id 4 trigger 9 size 4000
trigger id 7 oneshot
trigger id 9 barrier count 2
`;
export const TOPO = `Nodes 12
Tiers 3
Podsize 6
Tier 0
Downlink_speed_Gbps 100
Radix_Down 2
Radix_Up 1
Oversubscribed 2
Downlink_Latency_ns 500
Tier 1
Downlink_speed_Gbps 100
Radix_Down 3
Radix_Up 6
Downlink_Latency_ns 1000
Switch_Latency_ns 300
Tier 2
Downlink_speed_Gbps 50
Radix_Down 4
Bundle 2
Downlink_Latency_ns 2000
`;
export const SIMAI = `7 2 2 1 8 H100
6 4 5
0 6 2880Gbps 0.000025ms 0
0 5 400Gbps 0.0005ms 0.001
1 6 2880Gbps 0.000025ms 0
1 5 400Gbps 0.0005ms 0
2 4 2880Gbps 0.000025ms 0
2 5 400Gbps 0.0005ms 0
4 3 2880Gbps 0.000025ms 0
3 5 400Gbps 0.0005ms 0
`;
export const XML = `<algo name="echo" coll="allreduce" ngpus="2" nchunksperloop="3">
<gpu id="0" i_chunks="3">
<tb id="0" send="1" recv="-1" chan="2">
<step s="0" type="s" cnt="1"/>
<step s="1" type="s" cnt="2"/>
</tb>
<tb id="1" send="-1" recv="1" chan="2">
<step s="0" type="nop" depid="0" deps="1"/>
<step s="1" type="r" cnt="1"/>
<step s="2" type="r" cnt="2"/>
</tb>
</gpu>
<gpu id="1">
<tb id="0" send="0" recv="0" chan="2">
<step s="1" type="rrcs" cnt="2"/>
<step s="0" type="rrs" cnt="1"/>
</tb>
</gpu>
</algo>
`;
export const SIZE_MATRIX = "sender,r0,r1,r2\ns0,4096,0,1000000\ns1,300,8192,1.5KB\n";
export const NS3_CONFIG = `TOPOLOGY_FILE topology.txt
FLOW_FILE flow.txt
CC_MODE 8
SIMULATOR_STOP_TIME 2.75
EWMA_GAIN 0.125
MIN_RATE 100Mb/s
BUFFER_SIZE 8
KMIN_MAP 3 100000000000 100 25000000000 25 1000000000 1
KMAX_MAP 3 100000000000 400 25000000000 100 1000000000 4
PMAX_MAP 3 100000000000 0.2 25000000000 0.2 1000000000 0.2
`;
export const AICB = `HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 2 all_gpus: 8 checkpoints: 1 0 checkpoint_initiates: 1 1
2
a -1 1 ALLGATHER 1000000 2 REDUCESCATTER 200 4 ALLREDUCE 300 0
b -1 8 ALLTOALL_EP 400 16.5 ALLREDUCE 5000000000 32 NONE 0 7
`;
export const GOAL = `num_ranks 2
rank 0 {
b requires a
a: calc 1500 cpu 2
b: send 64b to 1 tag 7 nic 1
c: calc 0
c irequires b
send 8b to 1
}
rank 1 {
a: recv 64b from -1 tag -1
recv 16b from 0
}
`;
export const YAML = `topology: { kind: star, hosts: 4 }
jobs:
  - name: one
    workload: &shared
      kind: incast
      size: 1000000
  - { name: two, start: 1.5us, workload: *shared }
`;
export const JSON_SCENARIO = `{
  "topology": { "kind": "star", "hosts": 4 },
  "jobs": [{ "workload": { "kind": "incast", "size": 1000000 } }]
}
`;
export const GROUPS = '{\n  "pair": [0, 1],\n  "alone": { "ranks": [1] }\n}\n';
