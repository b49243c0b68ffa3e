// Whose a dropped packet was. Prometheus knows who had each address at the time. Where that is only
// a node, its daemon knows who held the queue pair.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clients/prometheus.hpp"
#include "owners/owner.hpp"

namespace fabricscope::diagnose {

struct Party {
  std::string node;
  owners::Owner owner;  // empty where it stops at the node

  auto operator<=>(const Party&) const = default;
};

// The recording rules use the same words.
enum class Attribution { unknown, own, sole, queue_pair, shared, idle, ambiguous };

std::string_view name_of(Attribution attribution);

struct End {
  std::string address;
  Attribution attribution = Attribution::unknown;
  std::vector<Party> parties;  // none if unknown, several if ambiguous, else one
};

// Times are in seconds since 1970.
struct Loss {
  double first = 0;
  double last = 0;
  std::optional<uint32_t> queue_pair;  // the destination's
  End source;
  End destination;
};

// A record of /api/v1/owners.
struct Tenure {
  std::string device;
  uint32_t queue_pair = 0;
  std::optional<uint32_t> peer_queue_pair;
  double from = 0;
  std::optional<double> until;
  owners::Owner owner;
};

// Asks the daemon that Prometheus scrapes as `instance`. It is called on several threads at once.
using AskDaemon = std::function<Result<std::vector<Tenure>>(const std::string& instance,
                                                            const std::string& query)>;

// Fills in both ends of each loss, and returns why some daemons could not be asked.
Result<std::vector<Error>> find_victims(std::span<Loss> losses,
                                        const prometheus_client::Server& prometheus,
                                        const AskDaemon& ask, double now);

}  // namespace fabricscope::diagnose
