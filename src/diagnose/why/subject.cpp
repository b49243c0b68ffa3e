#include "diagnose/why/subject.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fabricscope/text.hpp"

namespace fabricscope::diagnose::why {
namespace {

using Kind = Subject::Kind;

constexpr size_t kMostSuggestions = 5;
constexpr double kSearchedBack = 6 * 3600;

struct Naming {
  std::string_view label;
  std::string_view noun;
};

Naming naming_of(Kind kind) {
  constexpr Naming kNamings[] = {
      {"workload", "workload"}, {"pod", "Pod"}, {"slurm_job", "Slurm job"}, {"node", "node"}};
  return kNamings[static_cast<size_t>(kind)];
}

std::string last_part(const std::string& name) {
  return name.substr(name.rfind('/') + 1);
}

// As a user would give it.
std::string full_name(Kind kind, const Labels& labels) {
  const std::string& name = label_of(labels, naming_of(kind).label);
  const std::string& space = label_of(labels, "namespace");
  if (kind == Kind::node || kind == Kind::slurm_job) return name;
  // Only what is no Pod has a user or a command.
  if (name.empty() || labels.contains("user") || labels.contains("command")) return "";
  return space.empty() ? name : space + "/" + name;
}

// Whether the parts before the name are the namespace, the kind or both.
bool answers_to(const std::string& full, const std::string& given) {
  const std::string lower = lower_case(full);
  const std::string wanted = lower_case(given);
  const auto parts = split(lower, '/');
  auto next = parts.begin();
  for (const std::string_view part : split(wanted, '/')) {
    next = std::find(next, parts.end(), part);
    if (next++ == parts.end()) return false;
  }
  return !full.empty();
}

std::string matcher_for(const Subject& subject, std::string_view label) {
  if (subject.kind == Kind::pod) return is(label, last_part(subject.name));
  if (subject.kind != Kind::workload) return is(label, subject.name);
  return fmt::format(R"({}=~"(.*/)?{})", label,
                     prometheus_client::quote_for_regex(last_part(subject.name)).substr(1));
}

// Adapters, GPUs and ranks that have the subject's label.
struct Sightings {
  Query adapters{"the job's adapters", ""};
  Query own_adapters{"the job's own adapters", ""};
  Query gpus{"the job's GPUs", ""};
  Query ranks{"the job's ranks", ""};

  std::vector<Query*> all() { return {&adapters, &own_adapters, &gpus, &ranks}; }
};

Result<Sightings> look_for(Asker& asker, const Subject& subject, bool by_name,
                           const std::string& range, const Sources& sources) {
  const std::string_view label = naming_of(subject.kind).label;
  const auto sighted = [&](std::string_view metric, std::string_view part) {
    const std::string matcher =
        by_name ? matcher_for(subject, label) : fmt::format(R"({}!="")", label);
    const std::string labels = subject.kind == Kind::node ? "node"
                               : by_name ? fmt::format("node, {}{}", part, kOwnerLabels)
                                         : fmt::format("{}, namespace, user, command", label);
    return seen(labels, metric, {matcher}, range);
  };
  Sightings found;
  if (subject.kind == Kind::node) {
    found.adapters.text = sighted("fabric_rdma_port_state", "");
    found.own_adapters.text = sighted("fabric_node_info", "");
    found.gpus.text = sighted("fabric_gpu_up", "");
  } else {
    found.adapters.text = users_of_adapters(sighted("fabric_owner_queue_pairs", "device, "),
                                            sighted("fabric_owner_contexts", "device, "));
    found.own_adapters.text = sighted("fabric_rdma_owner_info", "device, ");
    found.gpus.text = sighted("fabric_gpu_owner_info", "gpu, ");
  }
  const auto steps = std::ranges::find(sources, find_signal("step_seconds"), &Source::signal);
  if (steps != sources.end() && steps->labels.empty() && subject.kind != Kind::node) {
    found.ranks.text = sighted(steps->metric, "");
  }
  TRY(asker.ask(found.all()));
  return found;
}

Names names_in(Sightings& found, Kind kind) {
  Names names;
  for (const Query* query : found.all()) {
    for (const Row& row : query->rows) names.insert(full_name(kind, row.labels));
  }
  names.erase("");
  return names;
}

Names nearest_names(const std::string& given, const Names& known) {
  const std::string wanted = lower_case(last_part(given));
  std::multimap<std::string, std::string> by_last_part;
  for (const std::string& name : known) by_last_part.emplace(lower_case(last_part(name)), name);
  std::vector<std::string_view> left;
  for (const auto& [part, name] : by_last_part) left.push_back(part);
  Names near;
  while (near.size() < kMostSuggestions) {
    auto best = nearest(wanted, left);
    const auto longer = std::ranges::find_if(left, [&](std::string_view part) {
      return part.find(wanted) != part.npos || wanted.starts_with(part);
    });
    if (!best && longer != left.end()) best = *longer;
    if (!best) break;
    const auto [first, end] = by_last_part.equal_range(std::string(*best));
    for (auto entry = first; entry != end; ++entry) near.insert(entry->second);
    std::erase(left, *best);
  }
  return near;
}

Error unknown(Asker& asker, const Subject& subject, const Period& period, const Sources& sources) {
  auto others = look_for(asker, subject, false, period.range(), sources);
  auto earlier =
      look_for(asker, subject, true, range_of(period.start - kSearchedBack, period.start), sources);
  if (!others || !earlier) return others ? earlier.error() : others.error();
  const Names known = names_in(*others, subject.kind);
  const Names near = nearest_names(subject.name, known);
  std::string help;
  if (std::ranges::any_of(names_in(*earlier, subject.kind), [&](const std::string& name) {
        return answers_to(name, subject.name);
      })) {
    help = "it was there in the six hours before, so give --at or a longer --since";
  } else if (!near.empty()) {
    help = fmt::format("did you mean {}?", fmt::join(near, " or "));
  } else if (!known.empty()) {
    help = fmt::format("there {} {}", known.size() == 1 ? "is" : "are",
                       some_of(known, kMostSuggestions));
  } else if (subject.kind == Kind::node) {
    help = "Prometheus has no series of fabricscope with a `node` label for that time";
  } else {
    help =
        "Prometheus has none for that time. It takes the owners collector and `honor_labels: true`";
    if (subject.kind == Kind::workload) help += ", and `owners.workloads: true`";
  }
  for (const std::string& gap : asker.gaps()) help += ". " + gap;
  return {Cause::missing, printable(fmt::format(
                              R"(no {} "{}" from {} to {}; {})", naming_of(subject.kind).noun,
                              subject.name, time_text(period.start), time_text(period.end), help))};
}

// The link, the module and the slot under a virtual function are its parent's.
Result<void> add_parents(Asker& asker, const Period& period, Footprint& job) {
  Names devices;
  for (const auto& [node, names] : job.devices) devices.insert(names.begin(), names.end());
  if (devices.empty()) return {};
  const Matchers functions{R"(parent!="")", is_one_of("node", job.nodes),
                           is_one_of("device", devices)};
  Query parents{"the parents of virtual functions",
                seen("node, device, parent", "fabric_rdma_device_info", functions, period.range())};
  TRY(asker.ask({&parents}));
  for (const Row& row : parents.rows) {
    const auto used = job.devices.find(row["node"]);
    if (used != job.devices.end() && used->second.contains(row["device"])) {
      used->second.insert(row["parent"]);
    }
  }
  return {};
}

bool has_part(const std::map<std::string, Names>& parts, const std::string& node,
              const std::string& part) {
  const auto found = parts.find(node);
  return found == parts.end() || part.empty() || found->second.contains(part);
}

}  // namespace

std::string users_of_adapters(const std::string& queue_pairs, const std::string& contexts) {
  return queue_pairs + " or " + prometheus_client::users_without_queue_pairs(contexts, queue_pairs);
}

Owner Owner::of(const Labels& labels) {
  const bool is_pod =
      !labels.contains("user") && !labels.contains("command") && !labels.contains("slurm_job");
  Owner owner;
  for (const std::string_view name : split(kOwnerLabels, ',')) {
    const std::string& value = label_of(labels, name);
    const bool is_of_pod = name == "namespace" || name == "pod";
    if (!value.empty() && (is_pod || !is_of_pod)) owner.labels.emplace(name, value);
  }
  return owner;
}

std::string Owner::name() const {
  if (labels.contains("slurm_job")) return "Slurm job " + label_of(labels, "slurm_job");
  for (const Kind kind : {Kind::workload, Kind::pod}) {
    if (std::string name = full_name(kind, labels); !name.empty()) return name;
  }
  const std::string& user = label_of(labels, "user");
  return label_of(labels, labels.contains("unit") ? "unit" : "command") +
         (user.empty() ? "" : " of " + user);
}

bool Footprint::has_device(const std::string& node, const std::string& device) const {
  return nodes.contains(node) && has_part(devices, node, device);
}

bool Footprint::has_gpu(const std::string& node, const std::string& gpu) const {
  return nodes.contains(node) && has_part(gpus, node, gpu);
}

Result<Footprint> find_footprint(Asker& asker, const Subject& subject, const Period& period,
                                 const Sources& sources) {
  Sightings found = TRY(look_for(asker, subject, true, period.range(), sources));
  Names names = names_in(found, subject.kind);
  std::erase_if(names, [&](const std::string& name) { return !answers_to(name, subject.name); });
  if (names.empty()) return unknown(asker, subject, period, sources);
  // Step times may have a workload's name without its kind.
  const Names all = names;
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::any_of(all, [&](const std::string& other) {
      return other.size() > name.size() && answers_to(other, name);
    });
  });
  if (names.size() > 1) {
    return failure(Cause::malformed, R"("{}" fits {}; give one of them)", printable(subject.name),
                   printable(some_of(names, kMostSuggestions)));
  }

  Footprint footprint{.title = *names.begin()};
  for (Query* query : found.all()) {
    for (const Row& row : query->rows) {
      const std::string name = full_name(subject.kind, row.labels);
      if (name.empty() || !answers_to(footprint.title, name) || row["node"].empty()) continue;
      if (footprint.owner.empty()) footprint.owner = Owner::of(row.labels);
      if (footprint.nodes.empty()) footprint.query = query->text;
      footprint.nodes.insert(row["node"]);
      if (!row["device"].empty()) footprint.devices[row["node"]].insert(row["device"]);
      if (!row["gpu"].empty()) footprint.gpus[row["node"]].insert(row["gpu"]);
    }
  }
  if (footprint.nodes.empty()) {
    return failure(
        Cause::missing,
        "the series of {} have no `node` label; add it as in config/prometheus/prometheus.yml",
        printable(footprint.title));
  }
  if (footprint.is_node()) return footprint;
  if (subject.kind == Kind::pod && footprint.owner.labels.contains("workload")) {
    return find_footprint(asker, {Kind::workload, footprint.owner.name()}, period, sources);
  }
  if (subject.kind == Kind::workload) footprint.owner.labels.erase("pod");
  footprint.title = footprint.owner.name();
  TRY(add_parents(asker, period, footprint));
  return footprint;
}

}  // namespace fabricscope::diagnose::why
