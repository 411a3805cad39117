// The one parallel loop. Its threads live for a single call, so there is no pool to break in a
// fork.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

namespace genoml {

struct Parallel {
  size_t threads = 1;
  // Called on the calling thread about 20 times a second, with the tasks begun and their number.
  // It cancels the loop by throwing.
  std::function<void(size_t, size_t)> report;
  // Kept between runs, so that a long series of short ones reports too.
  mutable std::chrono::steady_clock::time_point last_report = std::chrono::steady_clock::now();

  // How many workers `run` uses, for callers that keep scratch memory per worker.
  size_t workers(size_t tasks) const;

  // Calls `body(task, worker)` for each task, begun in ascending order. If tasks throw, the
  // earliest one's exception is rethrown, whatever the number of threads.
  void run(size_t tasks, const std::function<void(size_t, size_t)>& body) const;

  // Calls `body(begin, end, worker)` for consecutive ranges of at most `grain` of `count` items.
  void run_ranges(size_t count, size_t grain,
                  const std::function<void(size_t, size_t, size_t)>& body) const;
};

}  // namespace genoml
