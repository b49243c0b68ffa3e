// One node's Pods, kept current by a list and a watch. It asks for their metadata alone.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "clients/kubernetes.hpp"

namespace fabricscope::kubernetes {

struct Pod {
  std::string namespace_;
  std::string name;
  std::string workload;  // "Deployment/web", or nothing for a bare Pod
};

class PodWatch {
 public:
  static constexpr size_t kMaxPods = 4096;

  PodWatch(const Settings& settings, const std::string& node);
  PodWatch(const PodWatch&) = delete;
  PodWatch& operator=(const PodWatch&) = delete;
  ~PodWatch();

  // Returns once the first list has come or failed, and no later than `patience` after the start.
  void await_list(Duration patience) const;

  // By the UID in its cgroup. While the server is away, the last that it said stands.
  std::optional<Pod> find(const std::string& uid) const;
  std::optional<Error> problem() const;

 private:
  void run();
  Result<void> list(bool in_pages);
  Result<void> watch();
  Result<void> apply(std::string_view line);

  Client client_;
  const std::string path_;
  const Instant started_ = std::chrono::steady_clock::now();
  std::string version_;  // where the watch goes on from; empty when a list is due

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::map<std::string, Pod> pods_;
  std::optional<Error> problem_;
  bool tried_ = false;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace fabricscope::kubernetes
