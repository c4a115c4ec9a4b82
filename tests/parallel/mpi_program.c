/* An MPI program with known counts, bytes and waits. Usage: mpi_program MODE [RANK]
 *
 * On the stand-in GPU, the `steps` modes launch a kernel in each step. */

#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { Steps = 40, Count = 1000 };

static int rank;
static int ranks;
static int sent[4 * Count];
static int got[4 * Count];

static void launch(void)
{
    void* cuda = getenv("WITH_GPU") ? dlopen("libcuda.so.1", RTLD_NOW) : NULL;
    if (!cuda)
        return;
    ((void (*)(const char*, int, int, int))dlsym(cuda, "standinLaunch"))("relax", 500, 1056, 256);
    ((void (*)(void))dlsym(cuda, "cuCtxSynchronize"))();
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Every kind of operation, each with a size of its own. */
static void mixed(void)
{
    const int next = (rank + 1) % ranks;
    const int previous = (rank + ranks - 1) % ranks;
    MPI_Request requests[3];
    MPI_Status status;
    MPI_Comm half;
    MPI_Comm copy;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    int counts[4] = {1, 2, 3, 4};
    int offsets[4] = {0, 1, 3, 6};
    long sum = 0;
    MPI_Request kept[2];
    MPI_Send_init(sent, 70, MPI_INT, next, 7, copy, &kept[0]);
    MPI_Recv_init(got, Count, MPI_INT, previous, 7, copy, &kept[1]);
    for (int step = 0; step < Steps; ++step) {
        sent[0] = rank + step;
        MPI_Allreduce(sent, got, 10, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        sum += got[0];
        MPI_Allreduce(MPI_IN_PLACE, got, 20, MPI_INT, MPI_MAX, half);
        MPI_Bcast(got, 30, MPI_INT, 1, copy);
        MPI_Gather(rank == 0 ? MPI_IN_PLACE : sent, rank == 0 ? 0 : 5, rank == 0 ? MPI_DATATYPE_NULL : MPI_INT, got, 5,
                   rank == 0 ? MPI_INT : MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
        MPI_Allgatherv(sent, rank + 1, MPI_INT, got, counts, offsets, MPI_INT, MPI_COMM_WORLD);
        MPI_Sendrecv(sent, 40, MPI_INT, next, step, got, Count, MPI_INT, previous, step, MPI_COMM_WORLD, &status);
        sum += got[0] + status.MPI_SOURCE + status.MPI_TAG;

        MPI_Irecv(got, Count, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &requests[0]);
        MPI_Isend(sent, 50, MPI_INT, next, 3, copy, &requests[1]);
        MPI_Isend(sent, 50, MPI_INT, MPI_PROC_NULL, 3, copy, &requests[2]);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);

        MPI_Iallreduce(sent, got, 60, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Startall(2, kept);
        for (int index = 0, done = 0; done < 2; ++done)
            MPI_Waitany(2, kept, &index, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Request_free(&kept[0]);
    MPI_Request_free(&kept[1]);
    MPI_Comm_free(&half);
    printf("rank %d: %ld\n", rank, sum);
}

static void receiveAfter(const char* mode)
{
    int isThere = 0;
    while (strcmp(mode, "poll") == 0 && !isThere) {
        usleep(200);
        MPI_Iprobe(1, 0, MPI_COMM_WORLD, &isThere, MPI_STATUS_IGNORE);
    }
    if (!isThere)
        MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(got, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* `slow` sleeps in each step, and `skip` leaves out one collective. `chain` only talks to its neighbours. Each rank
 * prints how long it slept and communicated, and how long it worked in each step. */
static void steps(const char* mode, int chosen)
{
    double slept = 0;
    double communicated = 0;
    char worked[24 * Steps] = "";
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < Steps; ++step) {
        const double start = now();
        launch();
        const double begin = now();
        if (rank == chosen && strcmp(mode, "skip") != 0)
            usleep(20000);
        const double middle = now();
        if (strcmp(mode, "chain") == 0) {
            const int next = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
            const int previous = rank > 0 ? rank - 1 : MPI_PROC_NULL;
            MPI_Request requests[4];
            MPI_Irecv(got, Count, MPI_INT, next, 0, MPI_COMM_WORLD, &requests[0]);
            MPI_Irecv(got + Count, Count, MPI_INT, previous, 0, MPI_COMM_WORLD, &requests[1]);
            MPI_Isend(sent, Count, MPI_INT, next, 0, MPI_COMM_WORLD, &requests[2]);
            MPI_Isend(sent, Count, MPI_INT, previous, 0, MPI_COMM_WORLD, &requests[3]);
            MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        } else if (strcmp(mode, "late-receiver") == 0) {
            if (rank == 0)
                MPI_Ssend(sent, Count, MPI_INT, 1, 0, MPI_COMM_WORLD);
            else if (rank == 1)
                MPI_Recv(got, Count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else if (strcmp(mode, "gather") == 0) {
            MPI_Gather(sent, 1, MPI_INT, got, 1, MPI_INT, 0, MPI_COMM_WORLD);
            MPI_Bcast(sent, 1, MPI_INT, 0, MPI_COMM_WORLD);
        } else if (strcmp(mode, "probe") == 0 || strcmp(mode, "poll") == 0) {
            if (rank == 1)
                MPI_Send(sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
            else
                receiveAfter(mode);
        } else if (strcmp(mode, "deadlock") == 0) {
            MPI_Recv(got, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else if (strcmp(mode, "crash") == 0 && rank == chosen && step == Steps / 2) {
            raise(SIGKILL);
        } else if (rank != chosen || strcmp(mode, "skip") != 0 || step != Steps / 2) {
            MPI_Allreduce(sent, got, Count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        }
        slept += middle - begin;
        communicated += now() - middle;
        sprintf(worked + strlen(worked), " %f", middle - start);
    }
    printf("rank %d: slept %f communicated %f worked%s\n", rank, slept, communicated, worked);
    fflush(stdout);
}

/* Prints the nanoseconds that a call takes, for messages of a rank to itself. */
static void cost(void)
{
    enum { Rounds = 100000 };
    const double begin = now();
    for (int round = 0; round < Rounds; ++round) {
        MPI_Request requests[2];
        MPI_Irecv(got, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(sent, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Allreduce(sent, got, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("%f\n", (now() - begin) * 1e9 / (4 * Rounds));
}

int main(int argc, char** argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (strcmp(argv[1], "mixed") == 0)
        mixed();
    else if (strcmp(argv[1], "cost") == 0)
        cost();
    else
        steps(argv[1], argc > 2 ? atoi(argv[2]) : -1);
    return MPI_Finalize();
}
