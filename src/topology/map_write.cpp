#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "formats/json_text.hpp"
#include "sys/draft.hpp"
#include "topology/map.hpp"
#include "topology/map_lines.hpp"

namespace fabricscope::topology {
namespace {

using cabling::Link;
using json_text::array;
using json_text::quote;

// `kubectl apply` copies an object into an annotation, where this still fits once it is escaped.
constexpr size_t kMaxPlainBytes = 128 * 1024;
constexpr size_t kMaxPerLine = 256;

// Calls `each` with every run of items that are `alike`, in pieces that keep a line short.
template <class T>
void for_each_run(const std::vector<T>& items, auto alike, auto each) {
  for (size_t first = 0, end = 0; first < items.size(); first = end) {
    while (end < items.size() && end - first < kMaxPerLine && alike(items[first], items[end])) {
      ++end;
    }
    each(first, end - first);
  }
}

// Each number as its distance from the one before: regular wiring then repeats, and gzip sees it.
std::string steps(const auto& items, auto number_of) {
  int64_t last = 0;
  return array(items, [&](const auto& item) {
    const int64_t number = number_of(item);
    return fmt::to_string(number - std::exchange(last, number));
  });
}

void write_hosts(const Map& map, std::string& text) {
  for_each_run(map.seats, std::equal_to(), [&](size_t first, size_t count) {
    const auto& [placement, absent_since] = map.seats[first];
    std::vector<std::string> labels;
    for (const auto& [level, domain] : kLevels) {
      if (!(placement.*domain).empty()) {
        labels.push_back(fmt::format(R"("{}":{})", level, quote(placement.*domain)));
      }
    }
    text += fmt::format(R"({{"hosts":{},"labels":{{{}}})",
                        array(std::span(map.cabling.hosts).subspan(first, count), quote),
                        fmt::join(labels, ","));
    if (absent_since != 0) text += fmt::format(R"(,"absent_since":{})", absent_since);
    text += "}\n";
  });
}

void add_links(std::string_view record, const std::vector<Link>& links, std::string& text) {
  const auto alike = [](const Link& a, const Link& b) {
    return a.at == b.at && a.network == b.network;
  };
  for_each_run(links, alike, [&](size_t first, size_t count) {
    const auto run = std::span(links).subspan(first, count);
    text +=
        fmt::format(R"({{"{}":{},"peers":{},"ports":{},"peer_ports":{}{}}})"
                    "\n",
                    record, run[0].at, steps(run, [](const Link& link) { return link.peer; }),
                    array(run, [](const Link& link) { return quote(link.port); }),
                    array(run, [](const Link& link) { return quote(link.peer_port); }),
                    run[0].network == cabling::Network::storage ? R"(,"network":"storage")" : "");
  });
}

}  // namespace

std::string encode_map(const Map& map) {
  std::string text = fmt::format(R"({{"format":"{}","version":{}}})"
                                 "\n",
                                 kMapFormat, kMapVersion);
  write_hosts(map, text);
  for (const auto& [name, id, is_surveyed] : map.cabling.switches) {
    text += fmt::format(R"({{"switch":{},"id":{},"surveyed":{}}})"
                        "\n",
                        quote(name), quote(id), is_surveyed);
  }
  for (const auto& [level, name, switches] : map.domains) {
    text += fmt::format(R"({{"domain":{},"level":{},"switches":{}}})"
                        "\n",
                        quote(name), quote(level), steps(switches, std::identity()));
  }
  add_links("host_links", map.cabling.host_links, text);
  add_links("switch_links", map.cabling.switch_links, text);
  for (const auto& [kind, node, port, peer, peer_port, detail] : map.cabling.oddities) {
    text += fmt::format(
        R"({{"oddity":{},"node":{},"port":{},"peer":{},"peer_port":{},"detail":{}}})"
        "\n",
        quote(kind), quote(node), quote(port), quote(peer), quote(peer_port), quote(detail));
  }
  text += "{\"end\":true}\n";
  return text.size() <= kMaxPlainBytes ? text : gzip(text);
}

Result<void> write_map(const std::string& path, std::string_view encoded) {
  return sys::replace_file(path, encoded);
}

}  // namespace fabricscope::topology
