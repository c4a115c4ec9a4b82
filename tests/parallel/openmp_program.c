/* An OpenMP program with known counts and a planted imbalance. Usage: openmp_program imbalance|constructs|cost
 *
 * Its threads sleep in place of work, so that it needs no core for each. */

#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { Steps = 20, Threads = 4 };

static void launch(void)
{
    void* cuda = getenv("WITH_GPU") ? dlopen("libcuda.so.1", RTLD_NOW) : NULL;
    if (!cuda)
        return;
    ((void (*)(const char*, int, int, int))dlsym(cuda, "standinLaunch"))("relax", 500, 1056, 256);
    ((void (*)(void))dlsym(cuda, "cuCtxSynchronize"))();
}

static double work(int milliseconds)
{
    const double begin = omp_get_wtime();
    usleep(1000 * milliseconds);
    return omp_get_wtime() - begin;
}

/* Prints the imbalance as the program itself timed it: the slowest thread less the mean, over both halves. */
__attribute__((noinline)) static void imbalance(void)
{
    double planted = 0;
    for (int step = 0; step < Steps; ++step) {
        double took[2][Threads];
        launch();
#pragma omp parallel num_threads(Threads) /* uneven */
        {
            const int thread = omp_get_thread_num();
            took[0][thread] = work(thread == 1 ? 25 : 5);
#pragma omp barrier
            took[1][thread] = work(thread == 2 ? 15 : 5);
        }
        for (int half = 0; half < 2; ++half) {
            double most = 0;
            for (int thread = 0; thread < Threads; ++thread) {
                most = took[half][thread] > most ? took[half][thread] : most;
                planted -= took[half][thread] / Threads;
            }
            planted += most;
        }
    }
    printf("planted: %f\n", planted);
}

/* Each construct enters the runtime by another function. */
long constructs(void)
{
    long sum = 0;
    for (int step = 0; step < Steps; ++step) {
#pragma omp parallel for num_threads(Threads) schedule(dynamic, 7) /* dynamic */
        for (int i = 0; i < 100; ++i) {
#pragma omp atomic
            sum += i;
        }
#pragma omp parallel sections num_threads(2) /* sections */
        {
#pragma omp section
#pragma omp atomic
            sum += 1;
#pragma omp section
#pragma omp atomic
            sum += 2;
        }
#pragma omp parallel num_threads(Threads) reduction(task, + : sum) /* tasks */
#pragma omp single
        for (int i = 0; i < 10; ++i) {
#pragma omp task in_reduction(+ : sum)
            sum += i;
        }
#pragma omp parallel num_threads(Threads) reduction(+ : sum) /* nested */
        {
            sum += omp_get_thread_num();
#pragma omp parallel num_threads(2)
            {
#pragma omp barrier
            }
        }
#pragma omp parallel num_threads(1) /* alone */
        sum += omp_get_num_threads();
    }
    return sum;
}

/* Prints the nanoseconds that an empty region takes. */
static void cost(void)
{
    enum { Rounds = 200000 };
    static void* volatile padding; /* It moves what the runtime allocates next. */
    padding = malloc(65536 + (getenv("HEAP_OFFSET") ? atoi(getenv("HEAP_OFFSET")) : 0));
    const double begin = omp_get_wtime();
    for (int round = 0; round < Rounds; ++round) {
#pragma omp parallel
        __asm__ volatile("");
    }
    printf("%f\n", (omp_get_wtime() - begin) * 1e9 / Rounds);
}

int main(int argc, char** argv)
{
    if (argc > 1 && strcmp(argv[1], "imbalance") == 0)
        imbalance();
    else if (argc > 1 && strcmp(argv[1], "cost") == 0)
        cost();
    else
        printf("sum: %ld\n", constructs());
    return 0;
}
