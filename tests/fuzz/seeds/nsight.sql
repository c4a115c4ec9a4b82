PRAGMA page_size = 512;
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
INSERT INTO StringIds VALUES (1, '_Z1kPf'), (2, 'k(float *)'), (3, 'cudaLaunchKernel_v7000'), (4, 'cudaMemcpy_v3020'), (5, 'step');
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, correlationId, deviceId, streamId, graphNodeId, gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread, dynamicSharedMemory, clusterX, clusterY, clusterZ, launchType, mangledName, demangledName);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES
    (2000, 9000, 11 << 24, 1, 0, 7, NULL, 8, 1, 1, 128, 1, 1, 32, 0, 2, 1, 1, 1, 1, 2),
    (12000, 19000, 12 << 24, 1, 0, 7, 5, 8, 1, 1, 128, 1, 1, 32, 0, 0, 0, 0, 2, NULL, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, globalPid, correlationId, deviceId, streamId, bytes, srcKind, dstKind, copyKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (9500, 11000, 11 << 24, 2, 0, 7, 4000000, 2, 0, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET (start, end, globalPid, deviceId, streamId, bytes);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMSET VALUES (100, 200, 11 << 24, 0, 7, 64);
CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (start, bytes, globalPid, deviceId, memKind, memoryOperationType);
INSERT INTO CUDA_GPU_MEMORY_USAGE_EVENTS VALUES (50, 4096, 11 << 24, 0, 2, 0), (20000, 4096, 11 << 24, 0, 2, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, globalPid);
INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (21000, 22000, 11 << 24);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId, eventClass);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (-50, 1000, (11 << 24) + 7, 1, 3, 0), (1500, 11500, (11 << 24) + 7, 2, 4, 0);
CREATE TABLE NVTX_EVENTS (start, end, globalTid, eventType, text, textId);
INSERT INTO NVTX_EVENTS VALUES
    (-60, NULL, (11 << 24) + 7, 59, NULL, 5), (0, 900, (11 << 24) + 7, 60, 'span', NULL),
    (5, NULL, (11 << 24) + 7, 34, 'mark', NULL), (0, NULL, (11 << 24) + 7, 39, 'main', NULL);
ALTER TABLE NVTX_EVENTS ADD COLUMN jsonText;
INSERT INTO NVTX_EVENTS VALUES
    (-55, 1100, (11 << 24) + 7, 59, 'ncclAllReduce', NULL, '{"NCCL communicator ID":7,"Message size [bytes]":64}');
CREATE TABLE PROCESSES (globalPid, name);
INSERT INTO PROCESSES VALUES (11 << 24, '/bin/train');
CREATE TABLE MPI_RANKS (globalTid, rank);
INSERT INTO MPI_RANKS VALUES (11 << 24, 0), (12 << 24, 1);
CREATE TABLE TARGET_INFO_GPU (id, cuDevice, name, uuid, computeMajor, computeMinor, smCount, maxWarpsPerSm, maxBlocksPerSm, maxRegistersPerSm, maxShmemPerSm, maxShmemPerBlockOptin, totalMemory, clockRate);
INSERT INTO TARGET_INFO_GPU VALUES (0, 0, 'GPU', 'ab-cd', 9, 0, 132, 64, 32, 65536, 233472, 232448, 1 << 36, 1980000000);
CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (0, 0, 12);
CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs);
INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1719853884000000000);
CREATE TABLE META_DATA_CAPTURE (name, value);
INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:COMMAND', 'train');
CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (globalPid, correlationId, streamId, eventId);
INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (11 << 24, 1, 7, 3);
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (globalPid, correlationId, streamId, eventId, syncType);
INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (11 << 24, 2, 8, 3, 2);
CREATE TABLE TARGET_INFO_CUDA_NULL_STREAM (processId, contextId, streamId);
INSERT INTO TARGET_INFO_CUDA_NULL_STREAM VALUES (11, 1, 7);
CREATE TABLE TARGET_INFO_CUDA_STREAM (processId, contextId, streamId, flag);
INSERT INTO TARGET_INFO_CUDA_STREAM VALUES (11, 1, 8, 1);
