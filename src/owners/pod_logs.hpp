// The names of Pods and containers, from the names that the kubelet gives their logs. No log is
// opened.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "fabricscope/result.hpp"

namespace fabricscope::owners {

struct PodName {
  std::string namespace_;
  std::string name;
};

struct PodLogs {
  std::map<std::string, PodName> pods;            // by UID
  std::map<std::string, std::string> containers;  // by ID
  std::optional<Error> error;                     // of a folder that could not be listed
};

// `pods` holds a folder NAMESPACE_POD_UID for each Pod. `containers` holds a link
// POD_NAMESPACE_CONTAINER-ID.log into that for each container. Either is enough to name a Pod.
PodLogs list_pod_logs(const std::string& pods, const std::string& containers);

}  // namespace fabricscope::owners
