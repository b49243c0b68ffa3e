// Whom a thing belongs to, as every metric with an owner spells it.
#pragma once

#include <array>
#include <compare>
#include <string>
#include <string_view>

#include "fabricscope/metric.hpp"

namespace fabricscope::owners {

// A Pod has the first four and a Slurm job `slurm_job` and `user`. Anything else has `user`, and
// its `unit` if it is a service, else its `command`. All are printable, and owners that differ
// have labels that differ.
struct Owner {
  std::string namespace_;
  std::string pod;  // its UID, while its name is not known
  std::string container;
  std::string workload;  // "PyTorchJob/llama"
  std::string slurm_job;
  std::string user;
  std::string unit;
  std::string command;

  // No process can pass for one of these, since a process has a user.
  static Owner kernel(std::string_view module);  // command="[nvme_rdma]"
  static Owner unknown() { return {.command = "unknown"}; }
  static Owner other() { return {.command = "other"}; }  // all those past a limit

  // The values for a metric declared with with_owner(): owner.labels(device, peer).
  template <class... Values>
  std::array<std::string_view, sizeof...(Values) + 8> labels(const Values&... first) const {
    return {first..., namespace_, pod, container, workload, slurm_job, user, unit, command};
  }

  // For a table: "ml/trainer-0", "job 4711", "nfs.service" or "ib_write_bw".
  std::string brief() const;

  auto operator<=>(const Owner&) const = default;
};

// A metric's own labels and then the owner's: with_owner("device", "peer").
template <class... Names>
consteval LabelNames with_owner(Names... first) {
  return {first...,    "namespace", "pod",  "container", "workload",
          "slurm_job", "user",      "unit", "command"};
}

// A stranger's text as a field of an Owner: printable, and short enough that a batch keeps it
// whole.
std::string label_text(std::string_view text);

}  // namespace fabricscope::owners
