// Work that can hang for good, such as reading a stranger's file, done where it holds up nothing.
#pragma once

#include <chrono>
#include <future>
#include <map>
#include <string>
#include <system_error>
#include <thread>

#include "fabricscope/clock.hpp"
#include "fabricscope/result.hpp"

namespace fabricscope::flows {

class Errands {
 public:
  static constexpr size_t kMaxStuck = 16;

  explicit Errands(Duration patience = 2s) : patience_(patience) {}

  // The Result of `work`, which must own all that it uses: past the deadline it is left to run.
  // Until it ends, nothing more is tried on the same subject.
  template <class Work>
  auto run(const std::string& subject, Work work) -> decltype(work()) {
    std::erase_if(stuck_, [](const auto& errand) { return errand.second.expired(); });
    const Error late = failure(Cause::timeout, "{}: a read has not returned", subject);
    if (stuck_.contains(subject)) return late;
    if (stuck_.size() == kMaxStuck) return failure(Cause::limit, "too many reads are stuck");

    const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    auto outcome = task->get_future();
    try {
      std::thread([task] { (*task)(); }).detach();
    } catch (const std::system_error& refusal) {
      return system_failure(refusal.code().value(), "no thread");
    }
    if (outcome.wait_for(patience_) == std::future_status::ready) return outcome.get();
    stuck_.emplace(subject, task);
    return late;
  }

 private:
  Duration patience_;
  std::map<std::string, std::weak_ptr<void>> stuck_;
};

}  // namespace fabricscope::flows
