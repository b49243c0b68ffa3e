#include "collectors/gpu/roster.hpp"

#include <unistd.h>

#include <algorithm>

#include "collectors/pci/path.hpp"
#include "collectors/pci/platform.hpp"

namespace fabricscope::gpu {
namespace {

constexpr std::string_view kDriver = "nvidia";

// What does not answer reads as all ones. To ask a GPU that is powered down would wake it.
bool is_silent(const sys::Directory& function) {
  if (function.text("power/runtime_status").value_or("") == "suspended") return false;
  const auto config = function.file("config");
  uint16_t vendor = 0;
  return config && pread(config->get(), &vendor, sizeof vendor, 0) == sizeof vendor &&
         vendor == UINT16_MAX;
}

void find_adapters(const Inventory& inventory, const std::string& folder, Member& member) {
  member.adapters.clear();
  std::optional<pci::Distance> least;
  for (const Device& device : inventory.devices) {
    if (device.function != Function::physical) continue;
    const auto distance = pci::distance_between(inventory.sysfs, device.pci_path, folder);
    if (!distance || (least && distance->rank > least->rank)) continue;
    if (least && distance->rank < least->rank) member.adapters.clear();
    member.adapters.push_back(device.name);
    member.distance = distance->name;
    least = distance;
  }
}

// A GPU in trouble answers "Unknown Error" even to these.
void keep_identity(const nvidia::Gpu& from, nvidia::Gpu& to) {
  for (const auto field :
       {&nvidia::Gpu::uuid, &nvidia::Gpu::model, &nvidia::Gpu::serial, &nvidia::Gpu::vbios}) {
    if ((to.*field).empty()) to.*field = from.*field;
  }
}

void take_links(const nvidia::Nvlinks& links, Member& member) {
  member.active_links.clear();
  member.inactive_links.clear();
  for (const auto& [number, link] : links) {
    if (link.is_active)
      (*link.is_active ? member.active_links : member.inactive_links).insert(number);
    for (const auto& [name, count] : link.counts) member.link_counts[number][name].see(count);
  }
  // MIG switches NVLink off. With as many links as ever, a GPU has only been given other ones.
  if (member.gpu.is_partitioned || member.active_links.size() >= member.expected_links.size()) {
    member.expected_links = member.active_links;
  }
}

// A card may have a bridge to one neighbour, or none. A module on a board has all its links.
bool should_match_peers(const Member& member) {
  return member.has_links && !member.gpu.is_partitioned &&
         (!member.active_links.empty() || member.gpu.has_fabric ||
          member.gpu.model.find("SXM") != std::string::npos);
}

}  // namespace

Member* Roster::admit(const std::string& address) {
  const bool has_room = members.size() < kMostMembers || members.contains(address);
  return has_room && !given_away_.contains(address) ? &members[address] : nullptr;
}

void Roster::survey(const Inventory& inventory) {
  const std::string bus = inventory.sysfs + "/bus/pci";
  std::set<std::string> candidates = std::exchange(given_away_, {});
  for (const auto& [address, member] : members) candidates.insert(address);
  if (sys::Directory::open(fmt::format("{}/drivers/{}", bus, kDriver))) {
    for (const std::string& folder : pci::gpu_folders(inventory.sysfs)) {
      candidates.emplace(pci::address_of(folder));
    }
  }
  for (const std::string& address : candidates) {
    const auto folder = sys::resolve(fmt::format("{}/devices/{}", bus, address));
    const auto function = folder ? sys::Directory::open(*folder) : folder.error();
    if (!function) {
      const auto known = members.find(address);
      if (known != members.end()) known->second.is_off_the_bus = known->second.has_been_on_the_bus;
      continue;
    }
    const std::string driver = function->link_name("driver").value_or("");
    if (function->link_name("physfn") || (!driver.empty() && driver != kDriver)) {
      members.erase(address);
      given_away_.insert(address);
    } else if (Member* member =
                   !driver.empty() || members.contains(address) ? admit(address) : nullptr) {
      member->has_been_on_the_bus = true;
      member->is_off_the_bus = is_silent(*function);
      find_adapters(inventory, *folder, *member);
    }
  }
}

void Roster::take(const Ledger& ledger) {
  for (const auto& [key, tally] : ledger.tallies) {
    Member* member = key.kind == nvidia::Event::Kind::xid ? admit(key.address) : nullptr;
    const auto uuid = ledger.uuids.find(key.address);
    if (member != nullptr && member->gpu.uuid.empty() && uuid != ledger.uuids.end()) {
      member->gpu.uuid = uuid->second;
    }
  }
}

void Roster::take(const Reading& reading, double unix_time) {
  for (auto& [address, member] : members) {
    member.is_in_report = member.has_links = false;
    // One that was never listed may only be hidden from this process, as from a job's.
    if (reading.has_report && member.answered_at) member.is_lost_to_driver = true;
  }
  for (const std::string& address : reading.lost) {
    if (Member* member = admit(address)) member->is_lost_to_driver = true;
  }
  for (const nvidia::Gpu& gpu : reading.names) {
    if (Member* member = admit(gpu.address)) keep_identity(gpu, member->gpu);
  }
  for (const nvidia::Gpu& gpu : reading.report.gpus) {
    Member* member = admit(gpu.address);
    if (member == nullptr) continue;
    const nvidia::Gpu before = std::exchange(member->gpu, gpu);
    keep_identity(before, member->gpu);
    member->is_in_report = true;
    member->is_lost_to_driver = std::ranges::count(reading.lost, gpu.address) > 0;
    if (gpu.celsius) member->answered_at = unix_time;
    const auto links = reading.links.find(member->gpu.uuid);
    member->has_links = links != reading.links.end();
    if (member->has_links) take_links(links->second, *member);
  }
  expect_links_of_peers();
}

void Roster::expect_links_of_peers() {
  for (auto& [address, member] : members) {
    if (!should_match_peers(member)) continue;
    for (const auto& [other, peer] : members) {
      if (peer.has_links && peer.gpu.model == member.gpu.model &&
          peer.active_links.size() > member.expected_links.size()) {
        member.expected_links = peer.active_links;
      }
    }
  }
}

std::vector<std::string> Roster::addresses() const {
  std::vector<std::string> all;
  for (const auto& [address, member] : members) {
    if (!member.is_off_the_bus) all.push_back(address);
  }
  return all;
}

bool is_lost(const std::string& address, const Member& member, const Ledger& ledger) {
  return member.is_off_the_bus || member.is_lost_to_driver ||
         ledger.fell_off_at(address) > member.answered_at;
}

}  // namespace fabricscope::gpu
