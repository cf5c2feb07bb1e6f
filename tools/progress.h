#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace graphfuse {

// One line on a terminal that says what a long run is doing. It appears after a second, and is wiped at the end.
class Progress {
 public:
  explicit Progress(std::string step);
  void Set(std::string step);

 private:
  void Show(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::string step_;
  std::jthread thread_;  // Last, so that it is joined first.
};

}  // namespace graphfuse
