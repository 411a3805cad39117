#pragma once

namespace genoml {

// Lets a task of `Parallel::run` that may take long be cancelled, by throwing. It reads the clock,
// so call it every few microseconds at most.
void poll_cancellation();

}  // namespace genoml
