#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "outcore/outcore.h"
#include "support/errors.h"
#include "support/folder.h"

namespace outcore::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

void run_named(Runtime& runtime, int tasks, const std::function<std::string(int)>& name_of) {
  const Matrix<int> a = runtime.matrix<int>({1, 1}, {1, 1});
  Graph graph(runtime);
  for (int n = 0; n < tasks; ++n) graph.task(name_of(n), update(a(0, 0))).cpu([](auto) {});
  graph.plan().run();
}

TEST(Recording, TaskNamesStayText) {
  const Folder folder;
  const std::string name = "</title><script>alert(\"{}\")</script>\\\n";
  Runtime runtime({.device = "cpu"});
  Recording recording(runtime, folder / "trace.json", folder / "page.html");
  run_named(runtime, 1, [&](int) { return name + "\xff"; });
  recording.publish(name);

  const std::string html = contents_of(folder / "page.html");
  EXPECT_THAT(html, Not(HasSubstr("<script")));
  EXPECT_THAT(html, HasSubstr("&#60;script&#62;alert(&#34;{}&#34;)"));
  const auto events = nlohmann::json::parse(contents_of(folder / "trace.json"))["traceEvents"];
  EXPECT_EQ(std::count_if(events.begin(), events.end(),
                          [&](const auto& event) { return event["name"] == name + "\uFFFD"; }),
            1);
}

TEST(Recording, ThePageDoesNotGrowWithTheTasksOrTheirNames) {
  const Folder folder;
  Runtime runtime({.device = "cpu"});
  Recording recording(runtime, {}, folder / "page.html");
  run_named(runtime, 50'000, [](int n) { return std::to_string(n % 1000); });
  recording.publish("many");
  const std::string html = contents_of(folder / "page.html");
  EXPECT_THAT(html, HasSubstr("<td>tasks</td><td>50000</td><td>50000</td>"));
  EXPECT_LT(html.size(), 200'000);
}

TEST(Recording, NoFileAppearsUnlessItIsPublished) {
  const Folder folder;
  Runtime runtime({.device = "cpu"});
  {
    const Recording recording(runtime, folder / "trace.json", folder / "page.html");
    EXPECT_THAT([&] { Recording(runtime, {}, {}); },
                fails_with(ErrorKind::bad_input, "one recording"));
    run_named(runtime, 3, [](int) { return "task"; });
  }
  run_named(runtime, 3, [](int) { return "unwatched"; });
  EXPECT_TRUE(std::filesystem::is_empty(folder / ""));
}

TEST(Prediction, APlanWithADescriptionCannotRun) {
  Runtime runtime({.device = "cpu"});
  const MatrixFile file = runtime.open("general:300x200:f32");
  Graph graph(runtime);
  graph.load(file, runtime.matrix<float>({300, 200}, {300, 200}));
  Plan plan = graph.plan();
  EXPECT_EQ(plan.statistics().traffic.disk_read, 128 + 300 * 200 * 4);
  EXPECT_THAT([&] { plan.run(); }, fails_with(ErrorKind::bad_input, "only describes"));
}

}  // namespace
}  // namespace outcore::testing
