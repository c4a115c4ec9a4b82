#pragma once

#include "tests/standin/gpu.h"

// What the parts of the stand-in CUPTI ask of each other.

namespace standin {

/// Attaches this CUPTI to the driver.
void start();

/// What a request for the GPU's counters gets.
CUptiResult counterAccess();

/// Whether kernels are traced, or all calls ever were.
bool isTracing();
bool hasTracedKernels();
void forgetTrace();

void traceCall(CUpti_CallbackDomain domain, CUpti_ActivityAPI call);

/// The record of a replayed kernel never completes.
void traceWork(const Work& work, bool replayed);

void sampleKernel(const Work& kernel);

/// On any context, for null.
bool isPcSampling(CUcontext context = nullptr);

/// Ends the program if counters must not be taken of this launch.
void checkMeasurable(const Work& kernel);

/// Returns whether a profiler is running, and has replayed the kernel.
bool replayKernel(const Work& kernel);

/// Returns whether a profiler is running, and has taken one pass of the kernel.
bool takePass(const Work& kernel);

/// Returns whether SASS metrics are on, so that the kernel ran patched.
bool countInstructions(const Work& kernel);
bool isTracingSerially();

void sampleThroughput(const Work& kernel);
bool isPmSampling();

} // namespace standin
