// A job of NCCL or MPI ranks that can share one GPU. test_ranks.py builds it, since it needs both libraries.
//
// Usage: mpirun -n N ranks nccl|mpi [slow RANK | skip RANK | mixed]
//
// Each of 60 steps runs a kernel and an all-reduce of 1 MiB. A slow rank first sleeps for 20 ms. A rank that skips
// leaves out the all-reduce of step 30, which hangs the job. `mixed` adds an all-gather of 4 KiB in each half of the
// ranks, and messages of 8 KiB around a ring.

#include <cstdio>
#include <cstdlib>
#include <mpi.h>
#include <nccl.h>
#include <string>
#include <unistd.h>

constexpr int steps = 60;
constexpr int count = 1 << 18;

__global__ void relax(float* values, int size)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < size)
        values[i] = values[i] * 0.5F + 1;
}

__attribute__((noinline)) void readInput()
{
    usleep(20'000);
}

int main(int argc, char** argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const bool usesNccl = std::string(argv[1]) == "nccl";
    const std::string fault = argc > 2 ? argv[2] : "";
    const bool isFaulty = argc > 3 && std::atoi(argv[3]) == rank;

    // NCCL refuses two ranks on one GPU, unless each takes itself for another host.
    setenv("NCCL_HOSTID", ("host" + std::to_string(rank)).c_str(), 1);
    setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    for (const char* name : {"NCCL_IB_DISABLE", "NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE"})
        setenv(name, "1", 1);

    constexpr int size = 1 << 24;
    float* values = nullptr;
    cudaMalloc(&values, size * sizeof(float));
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    ncclComm_t all = nullptr;
    ncclComm_t half = nullptr;
    if (usesNccl) {
        ncclUniqueId id;
        if (rank == 0)
            ncclGetUniqueId(&id);
        MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
        ncclCommInitRank(&all, ranks, id, rank);
        if (fault == "mixed")
            ncclCommSplit(all, 2 * rank / ranks, rank, &half, nullptr);
    }

    // Pinned: the CPU copies pageable memory, and one core can do that a third slower than another for a whole run.
    float* onHost = nullptr;
    cudaMallocHost(&onHost, count * sizeof(float));
    for (int step = 0; step < steps; ++step) {
        if (fault == "slow" && isFaulty)
            readInput();
        relax<<<size / 256, 256, 0, stream>>>(values, size);
        const bool skips = fault == "skip" && isFaulty && step == steps / 2;
        if (!usesNccl) {
            cudaMemcpyAsync(onHost, values, count * sizeof(float), cudaMemcpyDeviceToHost, stream);
            cudaStreamSynchronize(stream);
            if (!skips)
                MPI_Allreduce(MPI_IN_PLACE, onHost, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
            continue;
        }
        if (!skips)
            ncclAllReduce(values, values, count, ncclFloat, ncclSum, all, stream);
        if (half) {
            ncclAllGather(values, values + count, 1024, ncclFloat, half, stream);
            ncclGroupStart();
            ncclSend(values, 2048, ncclFloat, (rank + 1) % ranks, all, stream);
            ncclRecv(values + count, 2048, ncclFloat, (rank + ranks - 1) % ranks, all, stream);
            ncclGroupEnd();
        }
        cudaStreamSynchronize(stream);
    }
    std::puts("finished");
    std::fflush(stdout);
    MPI_Finalize();
    for (ncclComm_t each : {half, all}) {
        if (each)
            ncclCommDestroy(each);
    }
}
