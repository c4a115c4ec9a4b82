#include "core/analysis/hotspots/hot_places.h"
#include "core/analysis/hotspots/hotspot_notes.h"
#include "core/export/writers.h"
#include "core/tables/report.h"
#include "tests/support/test_files.h"
#include "tests/support/tiny_code.h"

#include <gmock/gmock.h>

// Listings of real recordings of tests/workloads, in which each kernel has one slow line marked "planted".

namespace wg::test {
namespace {

using testing::HasSubstr;

const RunPtr& planted()
{
    static const RunPtr run = openRecording("tests/fixtures/planted.wgp");
    return run;
}

std::map<std::string, ListingPtr> listingsByName(const wg::Run& run, CodeLibrary&& library)
{
    const Hotspots all = hotspots(run);
    std::map<std::string, ListingPtr> listings;
    for (const ListingPtr& listing : listingsOf(run, functionsMatching(run, all, ""), library))
        listings.try_emplace(run[listing->function.names.shortName], listing);
    return listings;
}

const std::map<std::string, ListingPtr>& plantedListings()
{
    static const auto listings = listingsByName(*planted(), CodeLibrary());
    return listings;
}

TEST(Listing, SuggestsIsolationForAKernelOfFewPeriods)
{
    const auto noteAt = [](std::uint32_t periodLog2) {
        const auto notes = listingNotes(*planted(), {.periodLog2 = periodLog2}, *plantedListings().at("bankConflict"));
        const auto note = std::ranges::find(notes, "coarse-period", &NoticeRecord::code);
        return note == notes.end() ? "" : note->message;
    };
    EXPECT_THAT(noteAt(16), HasSubstr("--collect isolated")); // It takes a million cycles.
    EXPECT_EQ(noteAt(12), "");
}

TEST(Listing, HoppersLateIssueSamplesGoBackToTheInstructionThatIssued)
{
    WG_NEEDS_NVDISASM();
    const Listing& listing = *plantedListings().at("doubleDivision");
    const auto issued = [&](std::uint32_t i, Side side) {
        return static_cast<double>(listing.instructions[i].cost[side].of(*planted(), "selected").samples);
    };
    const std::uint32_t head = listing.code->flow.loops().at(0).head;
    const double usual = issued(head + 2, Side::Waits);
    EXPECT_LT(issued(head, Side::Waits), usual / 4);
    EXPECT_GT(issued(head, Side::Caused), usual / 2);
}

LineId hottestLine(const Listing& listing, Side side)
{
    return LineId(hottestLines(listing, side).at(0));
}

std::string textReport(const wg::Run& run, const std::string& kernel)
{
    const auto tables = buildReport(run, {"hotspots"}, {.top = 5, .forText = true, .kernel = kernel});
    return tables ? writeText(*tables) : tables.error().message;
}

TEST(Listing, JsonSaysWhetherASourceChangedSinceTheBuild)
{
    const auto json = [](const wg::Run& run) { return writeJson(*buildReport(run, {"lines"}, {.top = 1})); };
    EXPECT_THAT(json(*planted()), testing::ContainsRegex(R"("source_changed": ?false)"));
    wg::Run edited = *planted();
    for (auto& [path, file] : edited.sourceFiles)
        file = std::make_shared<SourceFileRecord>(SourceFileRecord{file->path, "// new", true});
    EXPECT_THAT(json(edited), testing::ContainsRegex(R"("source_changed": ?true)"));
}

TEST(Listing, BlameRanksThePlantedLineFirstInSevenOfEight)
{
    WG_NEEDS_NVDISASM();
    auto listings = listingsByName(*openRecording("tests/fixtures/triton.wgp"), CodeLibrary());
    listings.insert(plantedListings().begin(), plantedListings().end());
    EXPECT_EQ(listings.size(), 8U);
    std::vector<std::string> missed;
    for (const auto& [name, listing] : listings) {
        if (!listing->sourceText(hottestLine(*listing, Side::Caused)).ends_with("planted: " + name))
            missed.push_back(name);
    }
    EXPECT_THAT(missed, testing::SizeIs(testing::Le(1)));
}

TEST(Listing, TheLineThatWaitsIsNotTheCause)
{
    WG_NEEDS_NVDISASM();
    const Listing& copy = *plantedListings().at("stridedCopy");
    EXPECT_THAT(copy.sourceText(hottestLine(copy, Side::Waits)), HasSubstr("value * 2.0F"));
    const std::uint32_t waiter = hottestInstructions(copy, Side::Waits).at(0);
    EXPECT_TRUE(copy.sass(mainCause(copy, waiter).value()).starts_with("LDG"));

    const FunctionId function = copy.function.profile.function;
    const std::uint32_t pc = copy.instructions[waiter].offset;
    EXPECT_EQ(sourceLineOf(*planted(), function, pc)->line, copy[hottestLine(copy, Side::Waits)].number);
    EXPECT_EQ(awaitedLineOf(*planted(), function, pc)->line, copy[hottestLine(copy, Side::Caused)].number);
    EXPECT_FALSE(sourceLineOf(*planted(), function, 1 << 20));
}

TEST(Listing, MapsToThePtxInTheCubin)
{
    WG_NEEDS_NVDISASM();
    CodeLibrary library;
    const ListingPtr ptx = ptxListing(*planted(), *plantedListings().at("hotAtomic"), library);
    EXPECT_THAT(ptx->sourceText(hottestLine(*ptx, Side::Caused)), HasSubstr("atom.global.add.f32"));
}

TEST(Listing, BothSidesAddUpToTheKernelsSamples)
{
    for (const auto& [name, listing] : plantedListings()) {
        for (const Side side : {Side::Waits, Side::Caused}) {
            StallCounts sum;
            for (const ListedInstruction& instruction : listing->instructions)
                sum.add(instruction.cost[side]);
            EXPECT_EQ(sum.samples, listing->function.samples()) << name;
            EXPECT_EQ(sum.notIssued, listing->function.profile.stalls.notIssued) << name;
        }
    }
}

TEST(Listing, HasTheInlinedCallChain)
{
    WG_NEEDS_NVDISASM();
    const Listing& gather = *plantedListings().at("inlinedGather");
    const std::vector<SourceLine> chain = gather.chain(gather[hottestLine(gather, Side::Caused)].instructions.back());
    ASSERT_EQ(chain.size(), 3U);
    EXPECT_EQ(chain[0].function, "lookUp");
    EXPECT_EQ(chain[1].function, "score");
    EXPECT_THAT(gather.files[0].text.at(chain[2].line - 1), HasSubstr("total += score("));
    const auto call = std::ranges::find(gather.lines, chain[2].line, &ListedLine::number);
    EXPECT_GT(call->inlinedSamples, gather.function.samples() / 2);
}

TEST(Listing, MarksSpillsEvenWithoutSamples)
{
    WG_NEEDS_NVDISASM();
    wg::Run run = *planted();
    run.sampleIntervals = {};
    const auto listings = listingsByName(run, CodeLibrary());
    EXPECT_TRUE(std::ranges::any_of(listings.at("spilling")->lines, &ListedLine::spills));
    EXPECT_FALSE(std::ranges::any_of(listings.at("stridedCopy")->lines, &ListedLine::spills));
    EXPECT_THAT(textReport(run, "spilling"), testing::ContainsRegex("LDL .*; spill"));
}

TEST(Listing, WithoutNvdisasmHasOffsetsAndLines)
{
    const ListingPtr copy = listingsByName(*planted(), CodeLibrary(std::nullopt)).at("stridedCopy");
    EXPECT_EQ(copy->sass(0), "");
    EXPECT_THAT(copy->sourceText(hottestLine(*copy, Side::Waits)), HasSubstr("value * 2.0F"));
    EXPECT_THAT(sassNote(*planted(), *copy->code)->message, HasSubstr("pip install nvidia-cuda-nvdisasm"));
}

TEST(Listing, ABrokenNvdisasmIsNamed)
{
    const ListingPtr copy = listingsByName(*planted(), CodeLibrary("/nonexistent/nvdisasm")).at("stridedCopy");
    EXPECT_THAT(sassNote(*planted(), *copy->code)->message, HasSubstr("cannot run /nonexistent/nvdisasm"));
    EXPECT_FALSE(copy->lines.empty());
}

TEST(Listing, DamagedCodeCostsOnlyItsOwnKernel)
{
    WG_NEEDS_NVDISASM();
    wg::Run run = *planted();
    const auto image = std::make_shared<std::string>(*run.cubins.begin()->second);
    const Cubin cubin = *Cubin::open(*image);
    const std::string_view code = cubin.code(*cubin.function(run[run[kernelNamed(run, "hotAtomic")].symbol]));
    std::fill_n(image->begin() + (code.data() - image->data()), code.size(), '\xFF');
    run.cubins.begin()->second = image;
    for (const auto& [name, listing] : listingsByName(run, CodeLibrary())) {
        EXPECT_EQ(listing->code->hasSass(), name != "hotAtomic") << name;
        EXPECT_FALSE(hottestLines(*listing, Side::Waits).empty()) << name;
    }
}

TEST(Listing, WithoutLineInfoHasSassAndNamesTheFlag)
{
    WG_NEEDS_NVDISASM();
    const CodeLibrary::Request request{std::make_shared<std::string>(tinyCubin("k", {})), "k"};
    const FunctionCodePtr code = CodeLibrary().functions({&request, 1}, false).at(0);
    EXPECT_EQ(code->instructions.at(0).text, "NOP");
    EXPECT_THAT(lineInfoNote(*code)->message, HasSubstr("-lineinfo"));
}

TEST(Listing, SurvivesMutatedCubins)
{
    std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed): the test must repeat
    const std::string& original = *planted()->cubins.begin()->second;
    const Cubin cubin = *Cubin::open(original);
    const std::vector<std::string_view> targets{std::string_view(original).substr(0, 64),
                                                std::string_view(original).substr(original.size() - 3200),
                                                cubin.section(".debug_line"),
                                                cubin.section(".debug_line").substr(0, 160),
                                                cubin.section(".rela.debug_line"),
                                                cubin.section(".nv_debug_line_sass"),
                                                cubin.section(".symtab")};
    const Hotspots all = hotspots(*planted());
    wg::Run run = *planted();
    for (std::size_t round = 0; round < 500; ++round) {
        const std::string_view target = targets[round % targets.size()];
        const std::string bytes = mutated(std::string(target), random);
        run.cubins.begin()->second = std::make_shared<std::string>(
            std::string(original).replace(target.data() - original.data(), bytes.size(), bytes));
        const HotFunction* function = &all.functions[round % all.functions.size()];
        CodeLibrary library(std::nullopt);
        const ListingPtr listing = listingsOf(run, {&function, 1}, library).at(0);
        std::uint64_t samples = 0;
        for (const ListedInstruction& instruction : listing->instructions) {
            samples += instruction.cost.waits.samples;
            ASSERT_EQ(listing->place(instruction.line).empty(), !instruction.line.valid());
        }
        ASSERT_EQ(samples, function->samples());
        if (const ListingPtr ptx = ptxListing(run, *listing, library)) {
            ASSERT_EQ(ptx->instructions.size(), listing->instructions.size());
        }
    }
}

TEST(Listing, TheReportAnnotatesAChosenKernel)
{
    WG_NEEDS_NVDISASM();
    const std::string report = textReport(*planted(), "stridedCopy");
    EXPECT_THAT(report, HasSubstr("Listing of stridedCopy"));
    EXPECT_THAT(report, testing::ContainsRegex("// planted.cu:[0-9]+  const float value = in"));
    EXPECT_THAT(report, HasSubstr("; long_scoreboard, waits for 0"));
    EXPECT_THAT(report, testing::Not(HasSubstr("bankConflict")));
    EXPECT_THAT(textReport(*planted(), "absent"), HasSubstr("no kernel matches \"absent\""));
}

} // namespace
} // namespace wg::test
