// The fabric map: where each host sits, and the wiring that says so. docs/topology.md has the
// stored format, which every later release must read.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"
#include "formats/cabling/cabling.hpp"
#include "topology/names.hpp"

namespace fabricscope::topology {

inline constexpr std::string_view kMapFormat = "fabricscope-map";
inline constexpr int kMapVersion = 1;

struct Seat {
  Placement placement;
  int64_t absent_since = 0;  // Unix time of the first discovery that missed the host; 0 if seen

  bool operator==(const Seat&) const = default;
};

struct Domain {
  std::string level;
  std::string name;
  std::vector<uint32_t> switches;

  bool operator==(const Domain&) const = default;
};

struct Map {
  cabling::Cabling cabling;
  std::vector<Seat> seats;  // one for each of cabling.hosts
  std::vector<Domain> domains;

  bool operator==(const Map&) const = default;
};

// JSON Lines, through gzip where they are long. The same map gives the same bytes.
std::string encode_map(const Map& map);
Result<Map> decode_map(std::string_view bytes);

// Whether these are the first bytes of a map, of any version, or of anything in gzip.
bool looks_like_map(std::string_view bytes);

// Errors name the path, and are Cause::missing where there is no such file.
Result<Map> read_map(const std::string& path);

// A reader sees the old file or the new one, whole, even after a crash.
Result<void> write_map(const std::string& path, std::string_view encoded);

// One host's domains, with a line of the map in memory at a time; nothing if the map has no such
// host. Case does not matter, and a short name and a qualified one match where only one does.
// Errors are those of read_map(): a map that is cut off gives no answer.
Result<std::optional<Placement>> find_placement(const std::string& path, std::string_view host);

}  // namespace fabricscope::topology
