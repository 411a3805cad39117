#include "common/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "common/cancellation.h"

namespace genoml {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kReportInterval{50};

struct Cancelled {};

thread_local const std::function<void()>* current_poll = nullptr;

}  // namespace

void poll_cancellation() {
  if (current_poll) (*current_poll)();
}

size_t Parallel::workers(size_t tasks) const {
  return std::max<size_t>(1, std::min(threads, tasks));
}

void Parallel::run(size_t tasks, const std::function<void(size_t, size_t)>& body) const {
  std::atomic<size_t> next_task{0};
  std::atomic<bool> is_cancelled{false};
  std::mutex mutex;
  std::condition_variable has_finished;
  std::exception_ptr failure, cancellation;
  size_t failed_task = tasks, finished = 0;

  const auto report_if_due = [&] {
    if (!report || is_cancelled || Clock::now() - last_report < kReportInterval) return;
    try {
      report(std::min<size_t>(next_task, tasks), tasks);
    } catch (...) {
      cancellation = std::current_exception();
      is_cancelled = true;
    }
    last_report = Clock::now();
  };
  const auto work = [&](size_t worker) {
    const std::function<void()> poll = [&] {
      if (worker == 0) report_if_due();
      if (is_cancelled) throw Cancelled();
    };
    const auto* outer = std::exchange(current_poll, &poll);
    for (size_t task; (task = next_task++) < tasks;) {
      try {
        body(task, worker);
        poll();
      } catch (...) {
        next_task = tasks;
        const std::lock_guard<std::mutex> lock(mutex);
        if (task < failed_task) {
          failed_task = task;
          failure = std::current_exception();
        }
      }
    }
    current_poll = outer;
    const std::lock_guard<std::mutex> lock(mutex);
    ++finished;
    has_finished.notify_one();
  };

  std::vector<std::thread> others;
  others.reserve(workers(tasks) - 1);
  try {
    for (size_t worker = 1; worker < workers(tasks); ++worker) others.emplace_back(work, worker);
  } catch (const std::system_error&) {
    // At the system's limit on threads, those that did start take all the tasks.
  }
  work(0);
  // Only this thread can report, so it goes on doing so until the others are done.
  std::unique_lock<std::mutex> lock(mutex);
  while (!has_finished.wait_for(lock, kReportInterval, [&] { return finished > others.size(); })) {
    lock.unlock();
    report_if_due();
    lock.lock();
  }
  lock.unlock();
  for (std::thread& thread : others) thread.join();
  if (cancellation || failure) std::rethrow_exception(cancellation ? cancellation : failure);
}

void Parallel::run_ranges(size_t count, size_t grain,
                          const std::function<void(size_t, size_t, size_t)>& body) const {
  run((count + grain - 1) / grain, [&](size_t task, size_t worker) {
    body(task * grain, std::min(count, (task + 1) * grain), worker);
  });
}

}  // namespace genoml
