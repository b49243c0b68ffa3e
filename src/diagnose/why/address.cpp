#include "diagnose/why/address.hpp"

#include "fabricscope/text.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr std::string_view kKnownLabels =
    "node device port netdev lane priority gpu switch switch_port reason kind xid meaning action "
    "check severity direction serial vendor part_number active trust address bridge rank queue "
    "queue_name state peer";

}  // namespace

Labels own_labels(const Source& source, const Labels& theirs) {
  static const std::vector<std::string_view> kKnown = split(kKnownLabels, ' ');
  Labels ours = source.signal->name.ends_with("owner") ? Owner::of(theirs).labels : Labels();
  for (const std::string_view name : kKnown) {
    const std::string& value = label_of(theirs, source.label(name));
    if (!value.empty()) ours.emplace(name, value);
  }
  if (source.signal->level != Level::switch_port) return ours;
  ours.erase("node");  // whichever one collects for the switch
  // gnmic calls a target HOST:PORT.
  if (const auto name = ours.find("switch"); source.is_foreign && name != ours.end()) {
    const size_t colon = name->second.rfind(':');
    if (colon != std::string::npos && parse_count(name->second.substr(colon + 1)))
      name->second.resize(colon);
  }
  return ours;
}

Address address_of(Level level, const Labels& labels) {
  if (level == Level::switch_port)
    return {label_of(labels, "switch"), label_of(labels, "switch_port")};
  if (level == Level::rank) return {label_of(labels, "node"), ""};
  return {label_of(labels, "node"), label_of(labels, level == Level::gpu ? "gpu" : "device")};
}

Matchers on_nodes(const Source& source, const Names& nodes, const Owner& owner) {
  Matchers matchers{is_one_of(source.label("node"), nodes)};
  if (source.signal->level != Level::rank) return matchers;
  // A series without the label may be the job's, and one with another value is not.
  for (const std::string_view label : {"slurm_job", "workload", "namespace", "pod"}) {
    const std::string& value = label_of(owner.labels, label);
    if (value.empty()) continue;
    matchers.push_back(
        is_one_of(source.label(label), {"", value, value.substr(value.rfind('/') + 1)}));
  }
  return matchers;
}

}  // namespace fabricscope::diagnose::why
