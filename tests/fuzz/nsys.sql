-- A seed for fuzzing: an export of Nsight Systems with two processes, whose ids are shifted by 24 bits.
CREATE TABLE StringIds(id INTEGER PRIMARY KEY, value);
INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'ncclDevKernel_AllReduce_Sum_f32_RING_LL'),
    (3, 'cudaLaunchKernel_v7000'), (4, 'cudaEventRecord_v3020'), (5, 'cudaStreamWaitEvent_v3020'),
    (6, 'aten::mm, seq = 1');
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS
    WITH RECURSIVE steps(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM steps LIMIT 90)
    SELECT 10000 * (n / 2) AS start, 10000 * (n / 2) + 8000 AS end, n % 2 AS deviceId, 7 AS streamId,
           n AS correlationId, (1 + n % 2) << 24 AS globalPid, 1 + n % 6 / 4 AS demangledName FROM steps;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS
    SELECT 3 AS nameId, start - 5000 AS start, start - 4000 AS end, correlationId,
           globalPid + 5 AS globalTid FROM CUPTI_ACTIVITY_KIND_KERNEL;
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
    (4, 16100, 16200, 100, 16777221), (5, 16300, 16400, 101, 16777221);
CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE(start, end, deviceId, streamId, correlationId, globalPid);
INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (100, 200, 0, 8, 102, 16777216);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY(start, end, deviceId, streamId, correlationId, globalPid, bytes, copyKind, srcKind, dstKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (300, 900, 0, 7, 103, 16777216, 4096, 1, 0, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT(correlationId, globalPid, deviceId, streamId, eventId);
INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (100, 16777216, 0, 7, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION(correlationId, globalPid, deviceId, streamId, eventId);
INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (101, 16777216, 0, 8, 1);
CREATE TABLE NVTX_EVENTS(start, end, globalTid, text, textId);
INSERT INTO NVTX_EVENTS VALUES (1, 220000, 16777221, 'step 1', NULL),
    (220001, 450000, 16777221, 'step 2', NULL), (4000, 7000, 16777221, NULL, 6);
CREATE TABLE TARGET_INFO_CUDA_STREAM(streamId, processId, flag);
INSERT INTO TARGET_INFO_CUDA_STREAM VALUES (7, 1, 3);
CREATE TABLE TARGET_INFO_GPU(id, name);
INSERT INTO TARGET_INFO_GPU VALUES (0, 'NVIDIA H100');
CREATE TABLE TARGET_INFO_SESSION_START_TIME(utcEpochNs);
INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1700000000000000000);
