# shellcheck shell=bash disable=SC2034,SC2154
# The site's settings, for every job and both node checks. These are the defaults. Put yours in
# site.local.sh beside this file, where an upgrade leaves them alone. A user's own go in the file
# that ROWGEMM_SITE names, which is read last.

account=
gpu_partition= # empty for Slurm's default
cpu_partition=
sbatch_options=() # for every job, as in (--qos=test --reservation=acceptance)
modules=()        # as in (gcc/13 openmpi/4.1 hdf5)
mpi=pmix          # srun --mpi=list shows the choices
rowgemm=          # the program; empty for the one that came with these scripts

gpus_per_node=       # empty for the fewest that Slurm lists on a node that the job may get
cpu_ranks_per_node=1 # or one for each socket

accept_config=$configs/standard.toml
soak_config=$configs/soak.toml
lost_node_seconds=400 # how long a soak waits for Slurm to miss a node: above SlurmdTimeout

# The node checks. They know their node as $node:  case $node in gpu*) check_gpus=4 ;; esac
check_gpus=0 # that NVML must count in this node; 0 leaves it to the [[class]] in check_config
check_config=$configs/quick.toml
check_seconds=36 # at most; for everything but draining
check_folder=/run/rowgemm
scontrol=/usr/bin/scontrol
nvidia_smi=nvidia-smi
logger=(logger)
