// The node's GPUs, with what is remembered of each from one reading to the next.
#pragma once

#include <map>
#include <set>
#include <string>

#include "collectors/gpu/ledger.hpp"
#include "collectors/gpu/query.hpp"
#include "inventory/inventory.hpp"
#include "owners/processes.hpp"

namespace fabricscope::gpu {

// It goes on rising when its source starts anew, so that a sum of several never falls.
struct Odometer {
  void see(uint64_t count) {
    total += count >= last ? count - last : count;
    last = count;
  }

  uint64_t last = 0;
  uint64_t total = 0;
};

struct Member {
  nvidia::Gpu gpu;  // as it last answered; only its identity is served once it no longer does
  std::optional<double> answered_at;  // Unix time
  bool is_in_report = false;
  bool is_lost_to_driver = false;
  bool is_off_the_bus = false;
  bool has_been_on_the_bus = false;

  std::vector<std::string> adapters;
  std::string_view distance;
  std::vector<owners::Origin> users;

  bool has_links = false;  // the last reading says how they are
  std::set<uint64_t> active_links;
  std::set<uint64_t> inactive_links;
  std::set<uint64_t> expected_links;
  std::map<uint64_t, std::map<std::string_view, Odometer>> link_counts;
};

class Roster {
 public:
  static constexpr size_t kMostMembers = 64;

  // Finds the driver's GPUs in the PCI tree, and each one's adapters.
  void survey(const Inventory& inventory);
  // The log knows of a GPU that fell off the bus before this process began.
  void take(const Ledger& ledger);
  void take(const Reading& reading, double unix_time);

  std::vector<std::string> addresses() const;

  // By address, which is the order in which the driver numbers them. A GPU that is lost stays, so
  // that the others keep their numbers.
  std::map<std::string, Member> members;

 private:
  Member* admit(const std::string& address);
  void expect_links_of_peers();

  std::set<std::string> given_away_;  // to another driver, as for a virtual machine
};

bool is_lost(const std::string& address, const Member& member, const Ledger& ledger);

}  // namespace fabricscope::gpu
