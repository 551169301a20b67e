#include <gtest/gtest.h>

#include "outcore/graph.h"
#include "support/errors.h"
#include "support/units.h"

namespace outcore::testing {
namespace {

TEST(Checking, NamesTheTaskThatWritesToABlockWhichItDeclaredAsRead) {
  for (const char* device : {"cpu", "emulated"}) {
    for (const int change : {0, 1}) {
      Runtime runtime({.memory = 64 * mib, .device = device, .threads = 3, .check = true});
      const auto a = runtime.matrix<int>({400, 200}, {200, 200});
      Graph graph(runtime);
      for (int n = 0; n < 20; ++n) {
        const auto kernel = [added = n == 9 ? change : 0](View<const int>, View<const int> second) {
          if (added != 0) const_cast<int&>(second(199, 199)) += added;
        };
        graph.task(n == 9 ? "culprit" : "bystander", read(a(0, 0)), read(a(1, 0)))
            .cpu(kernel)
            .cuda([](const Stream&, auto...) {});
      }
      Plan plan = graph.plan();
      if (change == 0) {
        EXPECT_NO_THROW(plan.run());
        continue;
      }
      EXPECT_THAT([&] { plan.run(); },
                  fails_with(ErrorKind::bad_input,
                             "\"culprit\": it changed tile (1, 0) of its argument 2"));
    }
  }
}

}  // namespace
}  // namespace outcore::testing
