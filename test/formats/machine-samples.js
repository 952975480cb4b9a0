/** Two leaves of two hosts each under a spine, with two cables from the first leaf. */
export const BLOCKS = `#
# Topology file: generated on Mon Jan  5 10:00:00 2026
#

vendid=0x2c9
switchguid=0xa10(a10)
Switch 36 "S-0000000000000a10" # "MF0;leaf10:MSB7700/U1" enhanced port 0 lid 3 lmc 0
[1] "H-0000000000000c30"[1](c31) # "MT4115 ConnectX4 Mellanox Technologies" lid 13 4xFDR10
[2] "H-0000000000000c40"[2](c42) # "store.example.org HCA-1" lid 14 1xSDR
[9] "S-0000000000000b00"[3] # "Core # 1" lid 1 4xFDR

Switch 36 "S-0000000000000a20" # "MF0;leaf2:MSB7700/U1" enhanced port 0 lid 2 lmc 0
[1] "H-fedcba9876543220"[1](fedcba9876543221) # "gpu01 mlx5_1" lid 12 2xNDR
[2] "H-fedcba9876543210"[1](fedcba9876543211) # "gpu01 mlx5_0" lid 11 4xHDR
[8] "S-0000000000000b00"[1] # "Core # 1" lid 1 4xEDR
[9] "S-0000000000000b00"[2] # "Core # 1" lid 1 4xEDR

Switch 36 "S-0000000000000b00" # "Core # 1" base port 0 lid 1 lmc 0
[1] "S-0000000000000a20"[8] # "MF0;leaf2:MSB7700/U1" lid 2 4xEDR
[2] "S-0000000000000a20"[9] # "MF0;leaf2:MSB7700/U1" lid 2 4xEDR
[3] "S-0000000000000a10"[9] # "MF0;leaf10:MSB7700/U1" lid 3 4xFDR

Ca 1 "H-fedcba9876543210" # "gpu01 mlx5_0"
[1](fedcba9876543211) "S-0000000000000a20"[2] # lid 11 lmc 0 "MF0;leaf2:MSB7700/U1" lid 2 4xHDR

Ca 1 "H-fedcba9876543220" # "gpu01 mlx5_1"
[1](fedcba9876543221) "S-0000000000000a20"[1] # lid 12 lmc 0 "MF0;leaf2:MSB7700/U1" lid 2 2xNDR

Ca 1 "H-0000000000000c30" # "MT4115 ConnectX4 Mellanox Technologies"
[1](c31) "S-0000000000000a10"[1] # lid 13 lmc 0 "MF0;leaf10:MSB7700/U1" lid 3 4xFDR10

Ca 2 "H-0000000000000c40" # "store.example.org HCA-1"
[2](c42) "S-0000000000000a10"[2] # lid 14 lmc 0 "MF0;leaf10:MSB7700/U1" lid 3 1xSDR
`;

export const PORTS = `DR path slid 0; dlid 0; 0,1 -> new Switch {0000000000000a00} portnum 0 lid 0-0 ""
SW 1 3 0x0000000000000a00 4x ??? 'edge - a'
SW 1 2 0x0000000000000a00 4x QDR - CA 6 1 0x0000000000000c21 ( 'edge - a' - 'n2 HCA-1' )
SW 1 1 0x0000000000000a00 4x DDR - CA 5 2 0x0000000000000c12 ( 'edge - a' - 'n1 HCA-1' )
CA 6 1 0x0000000000000c21 4x QDR - SW 1 2 0x0000000000000a00 ( 'n2 HCA-1' - 'edge - a' )
CA 5 2 0x0000000000000c12 4x DDR - SW 1 1 0x0000000000000a00 ( 'n1 HCA-1' - 'edge - a' )
`;

export const SLURM = `SwitchName=top Switches=mid,s3
SwitchName=mid Switches=s[1-2]
SwitchName=s1 Nodes=n[08-11]
SwitchName=s2 Nodes=n[01-03]
SwitchName=s3 Nodes=login
`;

export const DXT = `# darshan log version: 3.41
# nprocs: 4

# DXT, file_id: 18446744073709551601, file_name: /scratch/out, final.h5
# DXT, rank: 2, hostname: b
# DXT, write_count: 2, read_count: 1
# DXT, mnt_pt: /scratch, fs_type: lustre
# DXT, Lustre stripe components:
# [Component 1] stripe_ext: 0 - 65536, stripe_size: 65536, stripe_count: 0, OSTs:
# [Component 2] stripe_ext: 65536 - 4194304, stripe_size: 1048576, stripe_count: 1, OSTs: 7
# [Component 3] stripe_ext: 4194304 - EOF, stripe_size: 2097152, stripe_count: 2, OSTs: 9 3
 X_POSIX 2 write 0 5000000000 1000 0.0010 0.0020 [9] N/A
 X_POSIX 2 write 1 0 2000 0.0050 0.0050 [7] N/A
 X_POSIX 2 read 0 100 4000 0.0030 0.0040 [7] N/A

# DXT, file_id: 18446744073709551602, file_name: /scratch/in
# DXT, rank: 0, hostname: a
# DXT, write_count: 0, read_count: 1
# DXT, mnt_pt: /scratch, fs_type: lustre
# DXT, Lustre stripe_size: 4096, Lustre stripe_count: 2
# DXT, Lustre OST obdidx: 5 6
 X_POSIX 0 read 0 0 8000 0.0001 0.0002 [  5] [  6]

# DXT, file_id: 18446744073709551602, file_name: /scratch/in
# DXT, rank: 0, hostname: a
# DXT, write_count: 0, read_count: 2
# DXT, mnt_pt: /scratch, fs_type: lustre
 X_MPIIO 0 read 0 3000 0.0001 0.0002
 X_MPIIO 0 read 1 5000 0.0002 0.0003
`;

/** These two go with `PORTS`. */
export const NAME_MAP = '0x0000000000000a00 "leaf1"\n0x0000000000000c21 "gpu02 mlx5_0"\n';
export const TABLES = `Unicast lids [0x0-0x6] of switch Lid 1 guid 0x0000000000000a00 (edge - a):
  Lid  Out   Destination
       Port     Info
0x0005 001 : (Channel Adapter portguid 0x0000000000000c12: 'n1 HCA-1')
0x0006 002 : (Channel Adapter portguid 0x0000000000000c21: 'n2 HCA-1')
2 valid lids dumped
`;

export const COUNTERS = `# darshan log version: 3.41
# nprocs: 2
#<module> <rank> <record id> <counter> <value> <file name> <mount pt> <fs type>
POSIX 0 71 POSIX_WRITES 4 /scratch/out /scratch lustre
POSIX 0 71 POSIX_BYTES_WRITTEN 1000000 /scratch/out /scratch lustre
POSIX -1 72 POSIX_READS 3 /scratch/in /scratch lustre
POSIX -1 72 POSIX_BYTES_READ 300 /scratch/in /scratch lustre
`;
