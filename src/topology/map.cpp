#include "topology/map.hpp"

#include <fcntl.h>

#include "formats/cabling/identity.hpp"
#include "formats/json_parse.hpp"
#include "sys/fd.hpp"
#include "topology/map_lines.hpp"

namespace fabricscope::topology {
namespace {

using Json = nlohmann::json;
using EachRecord = std::function<Result<void>(const Json&)>;

Error not_a_map() {
  return failure(Cause::malformed, "is not a fabric map; `topology import` makes one");
}

Result<void> check_header(std::string_view line) {
  const Json header = try_parse_json<Json>(line);
  if (!header.is_object() || header.value("format", "") != kMapFormat) return not_a_map();
  if (const auto version = whole_number<int64_t>(header.at("version")); version > kMapVersion) {
    return failure(Cause::unsupported,
                   "is a fabric map of version {}, and this fabricscope reads up to {}; upgrade it",
                   version, kMapVersion);
  }
  return {};
}

// Only the lines in which `word` occurs are parsed.
Result<void> for_each_record(const NextBytes& next, std::string_view word, const EachRecord& each) {
  bool has_begun = false;
  bool has_ended = false;
  TRY(for_each_line(next, [&](std::string_view line) -> Result<void> {
    if (has_ended) return failure(Cause::malformed, "comes after the map's end");
    try {
      if (!std::exchange(has_begun, true)) return check_header(line);
      if (line.find(word) == line.npos && line.find(R"("end")") == line.npos) return {};
      const Json record = parse_json<Json>(line);
      has_ended = record.contains("end");
      return each(record);
    } catch (const Json::exception&) {
      return failure(Cause::malformed, "is cut off or damaged");
    }
  }));
  if (!has_begun) return failure(Cause::malformed, "is empty");
  if (!has_ended) return failure(Cause::malformed, "is cut off: its last line is missing");
  return {};
}

Result<void> for_each_record_in(const std::string& path, std::string_view word,
                                const EachRecord& each) {
  const sys::Fd file =
      TRY(sys::Fd::adopt(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY), path));
  std::array<char, 16384> buffer;
  const auto next = [&]() -> Result<std::string_view> {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
    if (size < 0) return system_failure(errno);
    return std::string_view(buffer.data(), size);
  };
  return for_each_record(next, word, each).within(path);
}

Result<Placement> placement_in(const Json& record) {
  Placement placement;
  for (const auto& [level, domain] : kLevels) {
    placement.*domain = record.at("labels").value(std::string(level), "");
    if (!(placement.*domain).empty() && !is_domain_name(placement.*domain)) {
      return failure(Cause::malformed, "its {} cannot be a label's value", level);
    }
  }
  if (placement.leaf.empty() != placement.spine.empty() ||
      placement.leaf.empty() != placement.core.empty()) {
    return failure(Cause::malformed, "has only some of leaf, spine and core");
  }
  return placement;
}

Result<std::vector<uint32_t>> indices_in(const Json& steps, size_t count) {
  std::vector<uint32_t> indices;
  uint64_t index = 0;
  for (const Json& step : steps) {
    index += static_cast<uint64_t>(whole_number<int64_t>(step));
    if (index >= count) {
      return failure(Cause::malformed, "refers to something that is not above it");
    }
    indices.push_back(static_cast<uint32_t>(index));
  }
  return indices;
}

Result<void> add_links(const Json& record, const Json& at, size_t switches, size_t peers,
                       std::vector<cabling::Link>& links) {
  const uint32_t owner = TRY(indices_in(Json::array({at}), switches))[0];
  const std::vector<uint32_t> indices = TRY(indices_in(record.at("peers"), peers));
  const std::string network = record.value("network", "scale-out");
  if (network != "scale-out" && network != "storage") return {};
  const Json& ports = record.at("ports");
  const Json& peer_ports = record.at("peer_ports");
  for (size_t i = 0; i < indices.size(); ++i) {
    links.push_back(
        {owner, indices[i], ports.at(i), peer_ports.at(i),
         network == "storage" ? cabling::Network::storage : cabling::Network::scale_out});
  }
  return {};
}

// Records, fields and labels that a later release added are passed over.
Result<void> add_record(const Json& record, Map& map) {
  auto& [hosts, switches, host_links, switch_links, oddities] = map.cabling;
  if (record.contains("hosts")) {
    const Seat seat{TRY(placement_in(record)),
                    whole_number<int64_t>(record.value("absent_since", Json(0)))};
    for (const Json& host : record["hosts"]) hosts.push_back(host);
    map.seats.resize(hosts.size(), seat);
  } else if (record.contains("switch")) {
    switches.push_back({record["switch"], record.at("id"), record.at("surveyed")});
  } else if (record.contains("domain")) {
    std::vector<uint32_t> members = TRY(indices_in(record.at("switches"), switches.size()));
    map.domains.push_back({record.at("level"), record["domain"], std::move(members)});
  } else if (record.contains("host_links")) {
    return add_links(record, record["host_links"], switches.size(), hosts.size(), host_links);
  } else if (record.contains("switch_links")) {
    return add_links(record, record["switch_links"], switches.size(), switches.size(),
                     switch_links);
  } else if (record.contains("oddity")) {
    oddities.push_back({record["oddity"], record.at("node"), record.at("port"), record.at("peer"),
                        record.at("peer_port"), record.at("detail")});
  }
  return {};
}

}  // namespace

Result<Map> decode_map(std::string_view bytes) {
  Map map;
  TRY(for_each_record([&]() -> Result<std::string_view> { return std::exchange(bytes, {}); }, "",
                      [&](const Json& record) { return add_record(record, map); }));
  return map;
}

bool looks_like_map(std::string_view bytes) {
  const std::string_view first = bytes.substr(0, std::min<size_t>(bytes.find('\n'), 100));
  return is_gzip(bytes) || first.find(fmt::format(R"("{}")", kMapFormat)) != first.npos;
}

Result<Map> read_map(const std::string& path) {
  Map map;
  TRY(for_each_record_in(path, "", [&](const Json& record) { return add_record(record, map); }));
  return map;
}

Result<std::optional<Placement>> find_placement(const std::string& path, std::string_view host) {
  const std::string wanted = cabling::full_name(host);
  std::optional<Placement> exact;
  std::optional<Placement> near;
  size_t near_count = 0;
  TRY(for_each_record_in(path, R"("hosts")", [&](const Json& record) -> Result<void> {
    if (!record.contains("hosts")) return {};
    for (const Json& entry : record["hosts"]) {
      const auto& name = entry.get_ref<const std::string&>();
      if (cabling::full_name(name) == wanted) {
        exact = TRY(placement_in(record));
      } else if (cabling::differs_by_domain(name, wanted)) {
        near = TRY(placement_in(record));
        ++near_count;
      }
    }
    return {};
  }));
  return exact || near_count != 1 ? exact : near;
}

}  // namespace fabricscope::topology
