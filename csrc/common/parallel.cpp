#include "common/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace genoml {

size_t Parallel::workers(size_t tasks) const {
  return std::max<size_t>(1, std::min(threads, tasks));
}

void Parallel::run(size_t tasks, const std::function<void(size_t, size_t)>& body) const {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kReportInterval{50};

  std::atomic<size_t> next_task{0};
  std::mutex failure_mutex;
  std::exception_ptr failure;
  size_t failed_task = tasks;

  const auto work = [&](size_t worker) {
    for (size_t task; (task = next_task++) < tasks;) {
      try {
        body(task, worker);
        if (worker == 0 && report && Clock::now() - last_report > kReportInterval) {
          report(task + 1, tasks);
          last_report = Clock::now();
        }
      } catch (...) {
        next_task = tasks;
        const std::lock_guard<std::mutex> lock(failure_mutex);
        if (task < failed_task) {
          failed_task = task;
          failure = std::current_exception();
        }
      }
    }
  };

  std::vector<std::thread> others;
  others.reserve(workers(tasks) - 1);
  try {
    for (size_t worker = 1; worker < workers(tasks); ++worker) others.emplace_back(work, worker);
  } catch (const std::system_error&) {
    // At the system's limit on threads, those that did start take all the tasks.
  }
  work(0);
  for (std::thread& thread : others) thread.join();
  if (failure) std::rethrow_exception(failure);
}

void Parallel::run_ranges(size_t count, size_t grain,
                          const std::function<void(size_t, size_t, size_t)>& body) const {
  run((count + grain - 1) / grain, [&](size_t task, size_t worker) {
    body(task * grain, std::min(count, (task + 1) * grain), worker);
  });
}

}  // namespace genoml
