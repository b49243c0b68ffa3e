#include "formats/cabling/builder.hpp"

#include "formats/cabling/identity.hpp"

namespace fabricscope::cabling {
namespace {

using Canonical = std::string (*)(std::string_view);

std::optional<uint32_t> find(const ByText<uint32_t>& known, std::string_view text,
                             Canonical canonical) {
  auto found = known.find(text);
  if (found == known.end()) found = known.find(canonical(text));
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

// The spelling is kept beside its canonical form, since it will come again.
uint32_t intern(ByText<uint32_t>& known, std::string_view text, Canonical canonical, size_t next) {
  if (const auto found = known.find(text); found != known.end()) return found->second;
  const uint32_t index = known.emplace(canonical(text), next).first->second;
  known.emplace(text, index);
  return index;
}

}  // namespace

uint32_t Builder::host(std::string_view name) {
  const uint32_t index = intern(hosts_, name, full_name, cabling.hosts.size());
  if (index == cabling.hosts.size()) cabling.hosts.emplace_back(name);
  return index;
}

uint32_t Builder::a_switch(std::string_view name, std::string_view id) {
  const size_t next = cabling.switches.size();
  const uint32_t index = id.empty() ? intern(switch_names_, name, full_name, next)
                                    : intern(switch_ids_, id, bare_id, next);
  if (index == next) {
    cabling.switches.push_back({std::string(name.empty() ? id : name), std::string(id)});
  }
  return index;
}

std::optional<uint32_t> Builder::find_host(std::string_view name) const {
  return find(hosts_, name, full_name);
}

std::optional<uint32_t> Builder::find_switch(std::string_view name, std::string_view id) const {
  return id.empty() ? find(switch_names_, name, full_name) : find(switch_ids_, id, bare_id);
}

}  // namespace fabricscope::cabling
