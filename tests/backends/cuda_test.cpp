#include <gtest/gtest.h>

#include "backends/cuda/plugin.h"
#include "outcore/graph.h"
#include "support/errors.h"
#include "workloads/dense/tournament_kernels.h"
#include "workloads/paths/kernels.h"
#include "workloads/quantum/kernels/launches.h"
#include "workloads/sparse/kernels.h"

namespace outcore::testing {
namespace {

#ifdef OUTCORE_HAS_PLUGIN
constexpr bool has_plugin = true;
#else
constexpr bool has_plugin = false;
#endif

TEST(CudaPlugin, LoadsAndExportsEveryKernel) {
  if (!has_plugin) GTEST_SKIP() << "built without CUDA";
  using namespace dense;  // NOLINT(google-build-using-namespace)
  CudaPlugin plugin;
  for (const char* name :
       {Gemm::name, Potrf::name, Trsm::name, Herk::name, Substitute::name, Panel::name,
        Eliminate::name, LowerGemm::name, Match::name, Exchange::name, paths::Relax::name,
        paths::Extend::name, paths::Close::name, quantum::SweepGroup::name,
        quantum::CopyBlock::name, sparse::Multiply::name, sparse::Combine::name}) {
    EXPECT_NE(plugin.kernel(name), nullptr);
  }
  EXPECT_THAT([&] { plugin.kernel("other"); }, fails_with(ErrorKind::bad_input, "other"));
}

TEST(CudaPlugin, CountsNoGpuWithoutADriver) {
  if (!has_plugin || has_gpu_driver()) GTEST_SKIP() << "needs the plug-in, and no driver";
  EXPECT_EQ(CudaPlugin().backend().count(), 0);
}

TEST(CudaPlugin, HasCodeForLaterMinorVersionsAndByItsPtxForAllLaterGpus) {
  for (const int architecture : {80, 86, 89, 100, 103, 120, 121})
    EXPECT_TRUE(has_code_for(architecture, "80-real 100-real 120-virtual")) << architecture;
  for (const int architecture : {61, 75, 90, 110})
    EXPECT_FALSE(has_code_for(architecture, "80-real 100-real 120-virtual")) << architecture;
  EXPECT_FALSE(has_code_for(80, "86"));
  EXPECT_TRUE(has_code_for(110, "75"));
  EXPECT_TRUE(has_code_for(61, "native"));
}

TEST(CudaPlugin, NamesADriverOfAnEarlierMinorVersionAsAPossibleCause) {
  EXPECT_EQ(advice_on_driver({13000, 12080, false, ""}), "");
  EXPECT_THAT(advice_on_driver({12040, 12080, false, ""}),
              ::testing::HasSubstr("supports CUDA 12.4, and outcore was built with CUDA 12.8"));
}

TEST(Gpu, BlocksAreZeroedOnItAndMakeTheRoundTrip) {
  if (!has_plugin || !has_gpu_driver()) GTEST_SKIP() << "needs a GPU";
  Runtime runtime({.device = "cuda:0"});
  const Matrix<int> a = runtime.matrix<int>({1, 2}, {1, 1});
  Graph graph(runtime);
  graph.task("set", write(a(0, 0))).cpu([](auto x) { x(0, 0) = 7; });
  graph.task("visit", update(a(0, 0)), update(a(0, 1))).cuda([](Stream on, auto, auto) {
    EXPECT_NE(on.cublas, nullptr);
  });
  int first = -1;
  int second = -1;
  graph.fetch(a(0, 0), &first);
  graph.fetch(a(0, 1), &second);
  graph.plan().run();
  EXPECT_EQ(first, 7);
  EXPECT_EQ(second, 0);
  EXPECT_EQ(runtime.statistics().traffic.from_device, 2 * page_bytes);
}

}  // namespace
}  // namespace outcore::testing
