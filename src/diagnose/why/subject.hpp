// Who is asked about, and which nodes, adapters and GPUs they had in the period.
#pragma once

#include <map>

#include "clients/owner_queries.hpp"
#include "diagnose/why/asker.hpp"
#include "diagnose/why/period.hpp"

namespace fabricscope::diagnose::why {

struct Subject {
  enum class Kind { workload, pod, slurm_job, node };

  Kind kind = Kind::node;
  std::string name;
};

// The labels that tell one job from another. All Pods of a workload are one owner.
struct Owner {
  Labels labels;

  // Without the `namespace` and `pod` that Kubernetes' discovery puts on what is no Pod.
  static Owner of(const Labels& labels);

  std::string name() const;  // "ml/PyTorchJob/llama" or "Slurm job 4711"
  bool empty() const { return labels.empty(); }
  bool operator==(const Owner& other) const { return name() == other.name(); }
  bool operator<(const Owner& other) const { return name() < other.name(); }
};

using prometheus_client::kOwnerLabels;

// Joins a query of fabric_owner_queue_pairs and one of fabric_owner_contexts.
std::string users_of_adapters(const std::string& queue_pairs, const std::string& contexts);

struct Footprint {
  Owner owner;  // empty for a node
  std::string title;
  std::string query;
  Names nodes;
  // By node, with the parents of virtual functions. Where nothing says who uses them, all count.
  std::map<std::string, Names> devices;
  std::map<std::string, Names> gpus;

  bool is_node() const { return owner.empty(); }
  bool has_device(const std::string& node, const std::string& device) const;
  bool has_gpu(const std::string& node, const std::string& gpu) const;
};

// A Pod stands for its whole workload, since any rank can hold it up. An unknown name is an error
// that has the nearest ones.
Result<Footprint> find_footprint(Asker& asker, const Subject& subject, const Period& period,
                                 const Sources& sources);

}  // namespace fabricscope::diagnose::why
