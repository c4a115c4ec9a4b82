#include "loops.h"

#include <cmath>

// Solvers on square grids that are zero outside.

__device__ float neighbourSum(const float* u, int i, int n)
{
    const int x = i % n, y = i / n;
    return (x > 0 ? u[i - 1] : 0) + (x < n - 1 ? u[i + 1] : 0) + (y > 0 ? u[i - n] : 0) + (y < n - 1 ? u[i + n] : 0);
}

__global__ void diffuse(const float* u, float* next, int n)
{
    if (const int i = element(); i < n * n)
        next[i] = u[i] + 0.2F * (neighbourSum(u, i, n) - 4 * u[i]);
}

__global__ void laplacian(const float* u, float* result, int n)
{
    if (const int i = element(); i < n * n)
        result[i] = 4 * u[i] - neighbourSum(u, i, n);
}

/// result = a + factor * b
__global__ void addScaled(const float* a, float factor, const float* b, float* result, int count)
{
    if (const int i = element(); i < count)
        result[i] = a[i] + factor * b[i];
}

__global__ void jacobi(const float* u, const float* source, float* next, float diagonal, int n)
{
    if (const int i = element(); i < n * n)
        next[i] = 0.2F * u[i] + 0.8F * (source[i] + neighbourSum(u, i, n)) / diagonal;
}

__global__ void residual(const float* u, const float* source, float* result, float diagonal, int n)
{
    if (const int i = element(); i < n * n)
        result[i] = source[i] + neighbourSum(u, i, n) - diagonal * u[i];
}

__global__ void restrictToCoarse(const float* fine, float* coarse, int coarseSide)
{
    const int i = element(), n = 2 * coarseSide + 1;
    if (i >= coarseSide * coarseSide)
        return;
    const int centre = (2 * (i / coarseSide) + 1) * n + 2 * (i % coarseSide) + 1;
    coarse[i] = 2 * fine[centre] + 0.5F * neighbourSum(fine, centre, n);
}

__global__ void addFromCoarse(const float* coarse, float* fine, int coarseSide)
{
    const int i = element(), n = 2 * coarseSide + 1;
    if (i >= n * n)
        return;
    float sum = 0;
    for (int corner = 0; corner < 4; ++corner) {
        const int x = (i % n + corner % 2 + 1) / 2 - 1, y = (i / n + corner / 2 + 1) / 2 - 1;
        if (x >= 0 && x < coarseSide && y >= 0 && y < coarseSide)
            sum += coarse[y * coarseSide + x];
    }
    fine[i] += sum / 4;
}

static void heat()
{
    constexpr int n = 2048, count = n * n;
    const Floats a(count), b(count), total(1);
    float *u = a.get(), *next = b.get();
    for (int step = 1; step <= 1000; ++step) {
        diffuse<<<blocksFor(count), blockSize>>>(u, next, n);
        std::swap(u, next);
        if (step % 50 == 0)
            std::printf("%d: energy %g\n", step, dot(u, u, total.get(), count));
    }
}

static void conjugateGradient()
{
    constexpr int n = 1024, count = n * n;
    const DeviceArray<float> x(count), p(count), q(count), total(1);
    const Floats r(count);
    check(cudaMemcpy(p.get(), r.get(), count * sizeof(float), cudaMemcpyDeviceToDevice));
    float norm = dot(r.get(), r.get(), total.get(), count);
    for (int iteration = 0; iteration < 320; ++iteration) {
        laplacian<<<blocksFor(count), blockSize>>>(p.get(), q.get(), n);
        const float alpha = norm / dot(p.get(), q.get(), total.get(), count);
        addScaled<<<blocksFor(count), blockSize>>>(x.get(), alpha, p.get(), x.get(), count);
        addScaled<<<blocksFor(count), blockSize>>>(r.get(), -alpha, q.get(), r.get(), count);
        const float nextNorm = dot(r.get(), r.get(), total.get(), count);
        addScaled<<<blocksFor(count), blockSize>>>(r.get(), nextNorm / norm, p.get(), p.get(), count);
        norm = nextNorm;
    }
    std::printf("residual %g\n", std::sqrt(norm));
}

/// Backward Euler with a changing time interval. Each solve runs until it has converged.
static void implicitDiffusion()
{
    constexpr int n = 512, count = n * n;
    const Floats u(count), forcing(count);
    const DeviceArray<float> source(count), scratch(count), total(1);
    for (int step = 0; step < 70; ++step) {
        const float inverseInterval = 2.5F + 1.7F * std::sin(0.37F * step), diagonal = 4 + inverseInterval;
        addScaled<<<blocksFor(count), blockSize>>>(forcing.get(), inverseInterval, u.get(), source.get(), count);
        int sweeps = 0;
        float error = 0;
        do {
            jacobi<<<blocksFor(count), blockSize>>>(u.get(), source.get(), scratch.get(), diagonal, n);
            jacobi<<<blocksFor(count), blockSize>>>(scratch.get(), source.get(), u.get(), diagonal, n);
            residual<<<blocksFor(count), blockSize>>>(u.get(), source.get(), scratch.get(), diagonal, n);
            error = std::sqrt(dot(scratch.get(), scratch.get(), total.get(), count) / count);
            sweeps += 2;
        } while (error > 1e-3F && sweeps < 80);
        std::printf("%d: %d sweeps\n", step, sweeps);
    }
}

static void vCycle(float* u, float* source, float* scratch, int n)
{
    const int count = n * n, coarse = n / 2;
    const auto smooth = [&] {
        jacobi<<<blocksFor(count), blockSize>>>(u, source, scratch, 4, n);
        jacobi<<<blocksFor(count), blockSize>>>(scratch, source, u, 4, n);
    };
    if (n <= 7) {
        for (int i = 0; i < 10; ++i)
            smooth();
        return;
    }
    smooth();
    residual<<<blocksFor(count), blockSize>>>(u, source, scratch, 4, n);
    // Each level lies behind the finer one.
    restrictToCoarse<<<blocksFor(coarse * coarse), blockSize>>>(scratch, source + count, coarse);
    check(cudaMemsetAsync(u + count, 0, coarse * coarse * sizeof(float)));
    vCycle(u + count, source + count, scratch, coarse);
    addFromCoarse<<<blocksFor(count), blockSize>>>(u + count, u, coarse);
    smooth();
}

static void multigrid()
{
    constexpr int n = 1023, count = n * n;
    const DeviceArray<float> u(2 * count), scratch(count), total(1);
    const Floats source(2 * count);
    for (int cycle = 0; cycle < 36; ++cycle) {
        vCycle(u.get(), source.get(), scratch.get(), n);
        residual<<<blocksFor(count), blockSize>>>(u.get(), source.get(), scratch.get(), 4, n);
        std::printf("%d: residual %g\n", cycle, std::sqrt(dot(scratch.get(), scratch.get(), total.get(), count)));
    }
}

__global__ void react(float* a, float* b, int count)
{
    if (const int i = element(); i < count) {
        const float rate = 0.01F * a[i] * b[i];
        a[i] -= rate;
        b[i] += rate;
    }
}

/// Two species that diffuse on their own streams and react after each classical Runge-Kutta step.
static void rungeKutta()
{
    constexpr int n = 768, count = n * n;
    constexpr float interval = 0.1F;
    constexpr std::array<float, 4> weights{1.0F / 6, 1.0F / 3, 1.0F / 3, 1.0F / 6}, advances{0.5F, 0.5F, 1, 0};
    struct Species {
        Floats u{count}, slope{count}, trial{count}, sum{count};
        cudaStream_t stream = nullptr;
    };
    std::array<Species, 2> species;
    for (Species& one : species)
        check(cudaStreamCreate(&one.stream));
    const int blocks = blocksFor(count);
    for (int step = 0; step < 140; ++step) {
        for (std::size_t stage = 0; stage < 4; ++stage) {
            for (const Species& one : species) {
                float *u = one.u.get(), *slope = one.slope.get(), *trial = one.trial.get(), *sum = one.sum.get();
                laplacian<<<blocks, blockSize, 0, one.stream>>>(stage == 0 ? u : trial, slope, n);
                addScaled<<<blocks, blockSize, 0, one.stream>>>(stage == 0 ? u : sum, -interval * weights[stage], slope,
                                                                stage == 3 ? u : sum, count);
                if (stage < 3)
                    addScaled<<<blocks, blockSize, 0, one.stream>>>(u, -interval * advances[stage], slope, trial,
                                                                    count);
            }
        }
        react<<<blocks, blockSize>>>(species[0].u.get(), species[1].u.get(), count);
    }
    for (const Species& one : species)
        check(cudaStreamDestroy(one.stream));
}

/// Finds the best block size first.
static void tunedWave()
{
    constexpr int n = 1536, count = n * n;
    const Floats u(count);
    const DeviceArray<float> velocity(count), force(count);
    cudaEvent_t begin = nullptr, end = nullptr;
    check(cudaEventCreate(&begin));
    check(cudaEventCreate(&end));
    int best = blockSize;
    float bestTime = 1e9F;
    for (int threads = 32; threads <= 1024; threads *= 2) {
        check(cudaEventRecord(begin));
        for (int repeat = 0; repeat < 15; ++repeat)
            laplacian<<<count / threads, threads>>>(u.get(), force.get(), n);
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        float time = 0;
        check(cudaEventElapsedTime(&time, begin, end));
        if (time < bestTime) {
            bestTime = time;
            best = threads;
        }
    }
    for (int step = 0; step < 260; ++step) {
        laplacian<<<count / best, best>>>(u.get(), force.get(), n);
        addScaled<<<blocksFor(count), blockSize>>>(velocity.get(), -0.3F, force.get(), velocity.get(), count);
        addScaled<<<blocksFor(count), blockSize>>>(u.get(), 0.3F, velocity.get(), u.get(), count);
    }
    check(cudaEventDestroy(begin));
    check(cudaEventDestroy(end));
}

/// A step is one graph. The field is saved now and then.
static void graphReaction()
{
    constexpr int n = 1024, count = n * n;
    const Floats a(count), b(count), scratch(count);
    std::vector<float> snapshot(count);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    const auto launchAll = [&] {
        for (float* field : {a.get(), b.get()}) {
            diffuse<<<blocksFor(count), blockSize, 0, stream>>>(field, scratch.get(), n);
            diffuse<<<blocksFor(count), blockSize, 0, stream>>>(scratch.get(), field, n);
        }
        react<<<blocksFor(count), blockSize, 0, stream>>>(a.get(), b.get(), count);
    };
    loopAsGraph(stream, launchAll, [&](const Step& replay) {
        for (int step = 1; step <= 450; ++step) {
            replay();
            if (step % 75 == 0)
                check(cudaMemcpy(snapshot.data(), b.get(), count * sizeof(float), cudaMemcpyDeviceToHost));
        }
    });
    check(cudaStreamDestroy(stream));
}

int main(int argc, char** argv)
{
    return runNamed(argc, argv,
                    {{"heat", heat},
                     {"conjugate_gradient", conjugateGradient},
                     {"implicit_diffusion", implicitDiffusion},
                     {"multigrid", multigrid},
                     {"runge_kutta", rungeKutta},
                     {"tuned_wave", tunedWave},
                     {"graph_reaction", graphReaction}});
}
