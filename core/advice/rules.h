#pragma once

#include "core/advice/rule.h"

// core/advice/README.md gives each rule's model.

namespace wg::rules {

// host/
extern const Rule gpuIdle;
extern const Rule launchBound;
extern const Rule excessSync;
extern const Rule pageableCopy;
extern const Rule smallCopies;
extern const Rule noOverlap;
extern const Rule allocationChurn;
extern const Rule pageMigration;
extern const Rule hostFunction;
extern const Rule straggler;

// framework/
extern const Rule tensorCoresUnused;
extern const Rule unalignedMatmul;
extern const Rule unfusedAttention;
extern const Rule memoryLayout;
extern const Rule unfusedElementwise;
extern const Rule recompilation;
extern const Rule recomputation;
extern const Rule redundantCollective;

// kernel/
extern const Rule smallGrid;
extern const Rule tailWave;
extern const Rule emptyBlocks;
extern const Rule loadImbalance;
extern const Rule blockSize;
extern const Rule lowOccupancy;
extern const Rule registerSpill;
extern const Rule uncoalescedAccess;
extern const Rule narrowAccess;
extern const Rule scatteredConstants;
extern const Rule poorLocality;
extern const Rule bankConflicts;
extern const Rule divergence;
extern const Rule memoryLatency;
extern const Rule barrierStall;
extern const Rule atomicContention;
extern const Rule slowMath;

// memory/
extern const Rule outOfMemory;
extern const Rule memoryGrowth;
extern const Rule fragmentation;

std::span<const Rule* const> all();

} // namespace wg::rules
