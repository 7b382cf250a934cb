#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "models/base/files.hpp"
#include "sim/sweep/store.hpp"
#include "sim/sweep/workers.hpp"
#include "support/test.hpp"

namespace tilebench::test {
namespace fs = std::filesystem;

TEST_CASE("a journal cut or damaged anywhere gives back whole records only") {
  const TemporaryDirectory directory;
  {
    const Journal journal(directory.get_path());
    journal.append(1, "first");
    journal.append(2, "second");
  }
  const fs::path path = *fs::directory_iterator(directory.get_path());
  const std::string whole = read_file(path);
  for (std::size_t length = 0; length < whole.size(); ++length) {
    write_file(path, whole.substr(0, length));
    PointStore store(directory.get_path());
    REQUIRE(!store.has(2));
    write_file(path, whole);
    store.refresh();
    REQUIRE(store.read(2) == "second");
    REQUIRE(store.read(1) == "first");
  }
  write_file(path, std::string(whole).replace(whole.find("first"), 1, "F"));
  CHECK(!PointStore(directory.get_path()).has(1));
  CHECK(PointStore(directory.get_path()).has(2));
}

TEST_CASE("an item that crashes or hangs is reported, and the rest go on") {
  const TemporaryDirectory directory;
  const Journal journal(directory.get_path());
  const auto work = [&](Index item) {
    if (item == 3) {
      std::signal(SIGABRT, SIG_DFL);
      std::abort();
    }
    if (item == 5) pause();
    if (item == 7) throw std::logic_error("a broken invariant");
    if (item == 9 && fs::create_directory(directory.get_path() / "killed once")) raise(SIGKILL);
    if (item == 11) raise(SIGKILL);
    journal.append(item, "done");
  };
  std::map<Index, std::string> reasons;
  Index finished = 0;
  WorkerPool{2, 2, work, [&](Index item, const std::string& reason) { reasons[item] = reason; },
             [&](Index count) { finished = count; }}
      .run(50);
  CHECK(finished == 50);
  CHECK(reasons == std::map<Index, std::string>{{3, "crashed: Aborted"},
                                                {5, "timed out after 2 s; --timeout allows more"},
                                                {7, "crashed: a broken invariant"},
                                                {11, "crashed: Killed"}});
  const PointStore store(directory.get_path());
  for (Index item = 0; item < 50; ++item) CHECK(store.has(item) != reasons.contains(item));
}

TEST_CASE("bad input in a worker ends all work") {
  const auto work = [](Index item) {
    if (item == 0) pause();
    throw InputError("no such file");
  };
  const WorkerPool pool{2, 600, work, [](Index, const std::string&) { FAIL("no item is lost"); }, [](Index) {}};
  CHECK_THROWS_WITH(pool.run(10), "no such file");
}

}  // namespace tilebench::test
