#include "topology/label/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/json_parse.hpp"

namespace fabricscope::topology::label {
namespace {

using Json = nlohmann::json;
using kubernetes::Node;
using kubernetes::NodePatch;

constexpr int kBasisVersion = 1;

// What a leaf's label rests on, as the tree's annotation keeps it.
struct Basis {
  std::string domain;
  std::set<std::string> switches;  // none where a map gave the name
};

std::string encode(const Basis& basis) {
  Json json{{"version", kBasisVersion}, {"domain", basis.domain}};
  if (!basis.switches.empty()) json["switches"] = basis.switches;
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

// One that is damaged counts as none, and is replaced.
Result<std::optional<Basis>> basis_of(const Tree& tree, const Node& node) {
  const auto found = node.annotations.find(tree.annotation);
  if (found == node.annotations.end()) return std::optional<Basis>();
  try {
    const Json json = parse_json<Json>(found->second);
    if (whole_number<int64_t>(json.at("version")) > kBasisVersion) {
      return failure(Cause::unsupported, "a later release wrote the annotation {}", found->first);
    }
    const Basis basis{json.at("domain"), json.value("switches", std::set<std::string>())};
    return is_domain_name(basis.domain) ? std::optional(basis) : std::nullopt;
  } catch (const Json::exception&) {
    return std::optional<Basis>();
  }
}

std::string complaint_about(const Rail& rail) {
  if (rail.switches.size() > 1) {
    return fmt::format("{} hears {} switches", rail.name, rail.switches.size());
  }
  if (rail.silence.empty()) return fmt::format("{} hears no switch", rail.name);
  return fmt::format("{} hears nothing ({})", rail.name, rail.silence);
}

// Each with one switch. There are none where the node is not on this network.
Result<std::vector<Rail>> heard_rails(const Subject& subject, const std::vector<Rail>& rails) {
  std::vector<Rail> heard;
  std::vector<std::string> complaints;
  for (const Rail& rail : rails) {
    if (rail.network != subject.tree.network) continue;
    if (rail.switches.size() == 1) {
      heard.push_back(rail);
    } else {
      complaints.push_back(complaint_about(rail));
    }
  }
  const size_t expected = subject.rails != 0 ? subject.rails : heard.size() + complaints.size();
  if (heard.size() >= expected) return heard;
  if (complaints.empty()) complaints.emplace_back("the daemon watches no more");
  return failure(Cause::failed, "{} of {} {} rails are heard: {}; {} says how many are cabled",
                 heard.size(), expected, subject.tree.network, fmt::join(complaints, ", "),
                 subject.tree.rails_flag);
}

void set(const Subject& subject, const Level& level, const std::string& domain, NodePatch& patch) {
  const auto key = subject.keys.find(level.name);
  if (key == subject.keys.end()) return;
  patch.labels[key->second] = domain.empty() ? std::nullopt : std::optional(domain);
}

void set_leaf(const Subject& subject, const Basis& basis, NodePatch& patch) {
  set(subject, subject.tree.leaf(), basis.domain, patch);
  if (subject.tree.annotation.empty()) return;
  patch.annotations[std::string(subject.tree.annotation)] =
      basis.domain.empty() ? std::nullopt : std::optional(encode(basis));
}

NodePatch by_map(const Subject& subject, const Placement& placement) {
  NodePatch patch;
  for (const Level& level : subject.tree.levels)
    set(subject, level, placement.*level.domain, patch);
  set_leaf(subject, {placement.*subject.tree.leaf().domain}, patch);
  return patch;
}

Basis basis_from(const Tree& tree, const std::vector<Rail>& heard) {
  Basis basis;
  std::vector<cabling::Switch> switches;
  for (const Rail& rail : heard) {
    switches.push_back(rail.switches.front());
    basis.switches.insert(identity_of(switches.back()));
  }
  basis.domain = domain_name(tree.leaf(), switches);
  return basis;
}

std::vector<std::string> strays_from(const Basis& basis, const std::vector<Rail>& heard) {
  std::vector<std::string> strays;
  for (const Rail& rail : heard) {
    const cabling::Switch& peer = rail.switches.front();
    if (basis.switches.contains(identity_of(peer))) continue;
    strays.push_back(fmt::format("{} hears {} ({})", rail.name, peer.name, peer.id));
  }
  return strays;
}

// The rails vote: a name stands until most of them lead to other switches than it was given for.
Result<Verdict> by_rails(const Subject& subject, const std::vector<Rail>& rails, const Node& node) {
  const std::vector<Rail> heard = TRY(heard_rails(subject, rails));
  if (heard.empty()) return Verdict{};
  const Basis fresh = basis_from(subject.tree, heard);
  const std::optional<Basis> known = TRY(basis_of(subject.tree, node));

  Verdict verdict;
  Basis basis = known.value_or(fresh);
  if (basis.switches.empty()) basis.switches = fresh.switches;  // the map has gone
  const std::vector<std::string> strays = strays_from(basis, heard);
  if (2 * strays.size() > heard.size()) {
    basis = fresh;
  } else if (!strays.empty()) {
    verdict.oddity = fmt::format(
        "the other rails keep this node in {}, but {}; mend the cabling, or delete the annotation "
        "{} to name the domain anew",
        basis.domain, fmt::join(strays, ", "), subject.tree.annotation);
  }
  set_leaf(subject, basis, verdict.wanted);

  // What a map once said of the levels above is not true of another leaf.
  const bool is_moving =
      known ? known->domain != basis.domain : !verdict.wanted.missing_from(node).labels.empty();
  if (is_moving) {
    for (const Level& level : subject.tree.levels.subspan(1))
      set(subject, level, "", verdict.wanted);
  }
  return verdict;
}

// GPUs that are silent, or whose fabric manager is restarting, have not left their rack.
Result<Verdict> by_gpus(const Subject& subject, const std::vector<Rail>& rails) {
  const auto domains = std::ranges::count(rails, kScaleUp, &Rail::network);
  if (domains > 1) return failure(Cause::failed, "the GPUs are in {} NVLink domains", domains);
  Verdict verdict;
  if (domains == 1) {
    set_leaf(subject, {std::ranges::find(rails, kScaleUp, &Rail::network)->name}, verdict.wanted);
  }
  return verdict;
}

}  // namespace

Result<Verdict> judge(const Subject& subject, const Evidence& evidence, const Node& node) {
  if (const auto* placement = std::get_if<Placement>(&evidence)) {
    return Verdict{by_map(subject, *placement)};
  }
  const auto& rails = std::get<std::vector<Rail>>(evidence);
  return subject.tree.network == kScaleUp ? by_gpus(subject, rails)
                                          : by_rails(subject, rails, node);
}

NodePatch removal(const Subject& subject) {
  return by_map(subject, {});
}

}  // namespace fabricscope::topology::label
