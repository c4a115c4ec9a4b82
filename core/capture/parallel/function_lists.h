#pragma once

// The functions that the preloaded libraries take over. Each is a jump to "warpglass_" and its name in the injected
// library, which so finds the caller's arguments and return address untouched.

// clang-format off
#define WG_MPI_COLLECTIVE(X, blocking, nonblocking, ...) X(blocking, __VA_ARGS__) X(nonblocking, nonblockingForm(__VA_ARGS__))

/// With where each has its arguments: see core/capture/parallel/mpi_functions.h.
#define WG_MPI_FUNCTIONS(X) \
    X(MPI_Init, timed()) X(MPI_Init_thread, timed()) X(MPI_Finalize, timed()) \
    X(MPI_Send, send()) X(MPI_Ssend, send()) X(MPI_Bsend, send()) X(MPI_Rsend, send()) \
    X(MPI_Isend, nonblockingForm(send())) X(MPI_Issend, nonblockingForm(send())) \
    X(MPI_Ibsend, nonblockingForm(send())) X(MPI_Irsend, nonblockingForm(send())) \
    X(MPI_Recv, receive(3, 5, 6)) X(MPI_Irecv, nonblockingForm(receive(3, 5, none))) \
    X(MPI_Send_init, persistentForm(send())) X(MPI_Ssend_init, persistentForm(send())) \
    X(MPI_Bsend_init, persistentForm(send())) X(MPI_Rsend_init, persistentForm(send())) \
    X(MPI_Recv_init, persistentForm(receive(3, 5, none))) \
    X(MPI_Sendrecv, sendAndReceive(10)) X(MPI_Sendrecv_replace, sendAndReceive(7)) \
    X(MPI_Probe, timed()) X(MPI_Iprobe, timed()) X(MPI_Mrecv, timed()) X(MPI_Imrecv, timed()) \
    X(MPI_Mprobe, receive(0, 2, 4)) X(MPI_Improbe, polling(receive(0, 2, 5), 3)) \
    X(MPI_Start, onRequests(Start, none, 0)) X(MPI_Startall, onRequests(Start, 0, 1)) \
    X(MPI_Request_free, onRequests(FreeRequest, none, 0)) \
    X(MPI_Wait, onRequests(CompleteAll, none, 0, 1)) X(MPI_Test, polling(onRequests(CompleteAll, none, 0, 2), 1)) \
    X(MPI_Waitall, onRequests(CompleteAll, 0, 1, 2)) X(MPI_Testall, polling(onRequests(CompleteAll, 0, 1, 3), 2)) \
    X(MPI_Waitany, onRequests(CompleteOne, 0, 1, 3)) X(MPI_Testany, polling(onRequests(CompleteOne, 0, 1, 4), 3)) \
    X(MPI_Waitsome, onRequests(CompleteSome, 0, 1, 4)) X(MPI_Testsome, onRequests(CompleteSome, 0, 1, 4)) \
    WG_MPI_COLLECTIVE(X, MPI_Barrier, MPI_Ibarrier, collective(0, {})) \
    WG_MPI_COLLECTIVE(X, MPI_Bcast, MPI_Ibcast, collective(4, {1, 2})) \
    WG_MPI_COLLECTIVE(X, MPI_Reduce, MPI_Ireduce, collective(6, {2, 3})) \
    WG_MPI_COLLECTIVE(X, MPI_Allreduce, MPI_Iallreduce, collective(5, {2, 3})) \
    WG_MPI_COLLECTIVE(X, MPI_Scan, MPI_Iscan, collective(5, {2, 3})) \
    WG_MPI_COLLECTIVE(X, MPI_Exscan, MPI_Iexscan, collective(5, {2, 3})) \
    WG_MPI_COLLECTIVE(X, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, collective(5, {2, 3})) \
    WG_MPI_COLLECTIVE(X, MPI_Reduce_scatter, MPI_Ireduce_scatter, collective(5, {2, 3, OwnCount})) \
    WG_MPI_COLLECTIVE(X, MPI_Allgather, MPI_Iallgather, collective(6, {4, 5})) \
    WG_MPI_COLLECTIVE(X, MPI_Allgatherv, MPI_Iallgatherv, collective(7, {4, 6, OwnCount})) \
    WG_MPI_COLLECTIVE(X, MPI_Alltoall, MPI_Ialltoall, collective(6, {4, 5})) \
    WG_MPI_COLLECTIVE(X, MPI_Alltoallv, MPI_Ialltoallv, collective(8, {5, 7, AllCounts})) \
    WG_MPI_COLLECTIVE(X, MPI_Alltoallw, MPI_Ialltoallw, collective(8, {})) \
    WG_MPI_COLLECTIVE(X, MPI_Gather, MPI_Igather, rooted(7, {1, 2}, {4, 5})) \
    WG_MPI_COLLECTIVE(X, MPI_Gatherv, MPI_Igatherv, rooted(8, {1, 2}, {4, 6, OwnCount})) \
    WG_MPI_COLLECTIVE(X, MPI_Scatter, MPI_Iscatter, rooted(7, {4, 5}, {1, 2})) \
    WG_MPI_COLLECTIVE(X, MPI_Scatterv, MPI_Iscatterv, rooted(8, {5, 6}, {1, 3, OwnCount})) \
    X(MPI_Neighbor_allgather, timed()) X(MPI_Neighbor_allgatherv, timed()) X(MPI_Neighbor_alltoall, timed()) \
    X(MPI_Neighbor_alltoallv, timed()) X(MPI_Neighbor_alltoallw, timed()) \
    X(MPI_Put, timed()) X(MPI_Get, timed()) X(MPI_Accumulate, timed()) X(MPI_Win_fence, timed()) \
    X(MPI_Win_lock, timed()) X(MPI_Win_unlock, timed()) X(MPI_Win_flush, timed()) X(MPI_Win_flush_all, timed()) \
    X(MPI_Comm_dup, creates(1)) X(MPI_Comm_dup_with_info, creates(2)) X(MPI_Comm_split, creates(3)) \
    X(MPI_Comm_split_type, creates(4)) X(MPI_Comm_create, creates(2)) X(MPI_Comm_create_group, creates(3)) \
    X(MPI_Cart_create, creates(5)) X(MPI_Cart_sub, creates(2)) X(MPI_Graph_create, creates(5)) \
    X(MPI_Dist_graph_create, creates(8)) X(MPI_Dist_graph_create_adjacent, creates(9)) \
    X(MPI_Intercomm_merge, creates(2)) X(MPI_Comm_free, frees()) X(MPI_Comm_disconnect, frees())

/// GCC's calls into libgomp, with what each does: see core/capture/inject/openmp_hooks.cpp.
#define WG_GOMP_FUNCTIONS(X) \
    X(GOMP_parallel, runsRegion) X(GOMP_parallel_sections, runsRegion) X(GOMP_parallel_reductions, runsReductions) \
    X(GOMP_parallel_loop_static, runsRegion) X(GOMP_parallel_loop_dynamic, runsRegion) \
    X(GOMP_parallel_loop_guided, runsRegion) X(GOMP_parallel_loop_runtime, runsRegion) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, runsRegion) X(GOMP_parallel_loop_nonmonotonic_guided, runsRegion) \
    X(GOMP_parallel_loop_nonmonotonic_runtime, runsRegion) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, runsRegion) \
    X(GOMP_barrier, waits) X(GOMP_barrier_cancel, waits) X(GOMP_loop_end, waits) X(GOMP_loop_end_cancel, waits) \
    X(GOMP_sections_end, waits) X(GOMP_sections_end_cancel, waits) \
    X(GOMP_single_copy_start, waits) X(GOMP_single_copy_end, waits) \
    X(GOMP_task, makesTask) X(GOMP_taskloop, makesTask) X(GOMP_taskloop_ull, makesTask)

#define WG_JUMP(name, ...) \
    asm(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\nendbr64\njmp warpglass_" #name "@PLT\n");
// clang-format on
