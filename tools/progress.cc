#include "graphfuse/tools/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

namespace graphfuse {

Progress::Progress(std::string step) : step_(std::move(step)) {
  if (isatty(STDERR_FILENO)) thread_ = std::jthread([this](const std::stop_token& stop) { Show(stop); });
}

void Progress::Set(std::string step) {
  const std::scoped_lock lock(mutex_);
  step_ = std::move(step);
}

void Progress::Show(const std::stop_token& stop) {
  constexpr std::string_view kClearLine = "\r\x1b[K";
  std::unique_lock lock(mutex_);
  int seconds = 0;
  while (!stopped_.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    fmt::print(stderr, "{}{} s: {}", kClearLine, ++seconds, step_);
  }
  if (seconds > 0) fmt::print(stderr, "{}", kClearLine);
}

}  // namespace graphfuse
