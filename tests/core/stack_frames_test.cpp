#include "core/analysis/stacks/stack_frames.h"
#include "core/analysis/time/gap_causes.h"
#include "tests/support/text_run.h"

#include <gtest/gtest.h>

namespace wg {
namespace {

FrameRecord python(const std::string& function, const std::string& file, std::uint32_t line)
{
    return {FrameKind::Python, function, file, line};
}

FrameRecord native(const std::string& function, const std::string& module)
{
    return {.function = function, .module = module};
}

std::string describe(const std::vector<FrameRecord>& frames)
{
    Run run;
    StackId stack;
    for (const FrameRecord& frame : frames)
        stack = StackId(run.stacks.append({stack, FrameId(run.frames.append(frame))}));
    return describeStack(run, stack);
}

TEST(StackFrames, QualifiedNamesLoseTypesAndKeepScopes)
{
    for (const auto& [full, brief] : std::vector<std::pair<std::string, std::string>>{
             {"main", "main"},
             {"void ns::run<int, std::pair<a, b> >(int) const", "ns::run"},
             {"std::vector<int> (anonymous namespace)::Solver<3>::step(float (*)(int))", "Solver::step"},
             {"unsigned long const* make(int)::{lambda(int)#2}::operator()(int) const", "make::lambda"},
             {"A::f() const::{lambda()#1}::operator()() const", "A::f::lambda"},
             {"Matrix::operator<<(int)", "Matrix::operator<<"},
             {"Solver::operator()(int)", "Solver::operator()"},
             {"decltype(auto) apply<F>(F&&)", "apply"},
             {"label[abi:cxx11](int)", "label"},
             {"operator_norm(int)", "operator_norm"},
             {"<<(", "<<("}})
        EXPECT_EQ(qualifiedName(full), brief) << full;
}

TEST(StackFrames, RolesTellTheUsersCodeFromTheRest)
{
    using enum FrameRole;
    const std::string torch = "/env/lib/python3.12/site-packages/torch/";
    for (const auto& [frame, role] : std::vector<std::pair<FrameRecord, FrameRole>>{
             {python("main", "/home/me/train.py", 1), Own},
             {python("Linear.forward", torch + "nn/modules/linear.py", 1), Library},
             {python("Linear.forward", "site-packages/torch/nn/modules/linear.py", 1), Library},
             {python("Module._call_impl", torch + "nn/modules/module.py", 1), Plumbing},
             {native("at::_ops::addmm::call(at::Tensor const&)", torch + "lib/libtorch_cpu.so"), Library},
             {native("at::_ops::addmm::redispatch(int)", torch + "lib/libtorch_cpu.so"), Plumbing},
             {native("torch::autograd::generated::MmBackward0::apply(int)", torch + "lib/libtorch_cpu.so"), Autograd},
             {native("", "/opt/cuda/libcublasLt.so.13"), Library},
             {native("solve(int)", "/home/me/app"), Own},
             {native("cudaLaunchKernel", "/home/me/app"), Cuda}})
        EXPECT_EQ(viewOf(frame).role, role) << frame.function << frame.module;
}

TEST(StackFrames, ADescriptionHasTheUsersLineAndTheLibrary)
{
    const FrameRecord main = python("main", "/home/me/train.py", 71);
    const FrameRecord loader = python("_Iter.__next__", "/env/site-packages/torch/utils/data/dataloader.py", 7);
    const FrameRecord sleep = native("clock_nanosleep", "/usr/lib/libc.so.6");
    EXPECT_EQ(describe({main, loader, python("Images.__getitem__", "/home/me/data.py", 25), sleep}),
              "Images.__getitem__ (data.py:25), under the DataLoader");
    EXPECT_EQ(describe({main, loader, python("Queue.get", "/usr/lib/python3.12/queue.py", 9), sleep}),
              "main (train.py:71), in the DataLoader");
    EXPECT_EQ(describe({main, python("load", "/env/site-packages/numpy/io.py", 3), sleep}),
              "main (train.py:71), in load");
    EXPECT_EQ(describe({native("main", "/app"), native("readInput(int)", "/app"), sleep}),
              "readInput, in clock_nanosleep");
    EXPECT_EQ(describe({main, python("_find_and_load", "<frozen importlib._bootstrap>", 1),
                        python("<module>", "/env/site-packages/torch/_dynamo/convert_frame.py", 1)}),
              "main (train.py:71), in an import");
    EXPECT_EQ(describe({sleep, native("", sleep.module)}), "clock_nanosleep");
    EXPECT_EQ(describe({}), "");
}

TEST(StackFrames, TheLauncherThatTorchCompileWritesIsNotTheUsersCode)
{
    EXPECT_EQ(viewOf(python("launcher", "<string>", 5)).role, FrameRole::Plumbing);
    EXPECT_EQ(viewOf(python("<module>", "<string>", 5)).role, FrameRole::Own);
}

TEST(StackFrames, AGapUnderAFrameworkIsNamedByWhatRan)
{
    const FrameRecord main = python("main", "train.py", 9);
    const FrameRecord trainer = python("Trainer.train", "/env/site-packages/transformers/trainer.py", 1);
    const FrameRecord save = python("save_file", "/env/site-packages/safetensors/torch.py", 1);
    EXPECT_EQ(describe({main, trainer, save}), "main (train.py:9), in Trainer.train, running save_file");

    // The compiler is reached from two places, neither of which has half of the time.
    wg::Run run;
    const auto push = [&](StackId caller, const FrameRecord& frame) {
        return StackId(run.stacks.append({caller, FrameId(run.frames.append(frame))}));
    };
    const StackId train = push(push({}, main), trainer);
    const FrameRecord nvrtc = native("nvrtcCompileProgram", "/env/site-packages/nvidia/lib/libnvrtc.so.13");
    const StackId first = push(push(train, native("forward", "/usr/lib/libcudnn.so")), nvrtc);
    const StackId other = push(push(train, native("backward", "/usr/lib/libcudnn.so")), nvrtc);
    EXPECT_EQ(describeStack(run, typicalStack(run, {{first, 40}, {other, 35}, {push(train, save), 25}})),
              "main (train.py:9), in compilation by NVRTC");
}

std::string gapDescription(const std::string& samples)
{
    const RunPtr run = test::runFromText(
        "kernel k 0 1ms\ncall cudaLaunchKernel 10990us 5us corr=1\nkernel k 11ms 1ms corr=1\n" + samples);
    return describeStack(*run, explainGap(*run, gapAt(*run, DeviceId(0), 5 * millisecond).value()).stack);
}

TEST(StackFrames, AGapIsNamedByTheCallerThatHoldsMostOfIt)
{
    EXPECT_EQ(gapDescription("host main/load/read 1ms 2ms\nhost main/load/decode 3ms 2ms\n"
                             "host main/load/crop 5ms 2ms\nhost main/log 7ms 3ms"),
              "load");
    EXPECT_EQ(gapDescription("host main/load/read 1ms 8ms\nhost main/log 9ms 2ms"), "read");
}

TEST(StackFrames, AGapWithFewSamplesIsNotNamedByThem)
{
    EXPECT_EQ(gapDescription("host main/log 1ms 2ms"), "");
}

} // namespace
} // namespace wg
