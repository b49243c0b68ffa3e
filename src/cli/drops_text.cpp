#include "cli/drops_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/table.hpp"
#include "diagnose/why/period.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::cli {
namespace {

using diagnose::Attribution;

constexpr std::pair<std::string_view, std::string_view> kOperations[] = {
    {"send", "RDMA send"}, {"write", "RDMA write"},   {"read", "RDMA read"},
    {"ack", "RoCE ACK"},   {"atomic", "RDMA atomic"}, {"read_response", "RDMA read response"},
    {"nak", "RoCE NAK"},   {"cnp", "RoCE CNP"},
};

// A Pod's name is enough to find it by.
std::string text_of(const diagnose::Party& party) {
  const std::string owner = party.owner.brief();
  if (owner.empty()) return party.node;
  const bool is_pod = !party.owner.pod.empty() && party.owner.slurm_job.empty();
  return is_pod ? owner : fmt::format("{} on {}", owner, party.node);
}

std::string text_of(const diagnose::End& end, const std::string& mac) {
  if (end.parties.empty()) return !end.address.empty() ? end.address : !mac.empty() ? mac : "?";
  std::vector<std::string> names(end.parties.size());
  std::ranges::transform(end.parties, names.begin(), [](auto& party) { return text_of(party); });
  if (end.attribution == Attribution::ambiguous) {
    return fmt::format("ambiguous ({})", fmt::join(names, " or "));
  }
  return names[0] + (end.attribution == Attribution::shared ? " (shared adapter)" : "");
}

std::string kind_of(const DropSummary& drop) {
  for (const auto& [operation, words] : kOperations) {
    if (drop.operation == operation) return std::string(words);
  }
  if (drop.protocol.empty()) return "not IP";
  return drop.protocol == "roce" ? "RoCE" : drop.protocol;
}

std::string sentence_of(const DropSummary& drop) {
  const bool needs_detail = drop.reason.starts_with("unknown") && !drop.detail.empty();
  const std::string head = fmt::format("{}, {}{}: ", drop.place, drop.reason,
                                       needs_detail ? " (" + drop.detail + ")" : "");
  if (drop.protocol.empty() && drop.source_mac.empty()) return head + "no headers";
  return head + fmt::format("{} → {}, {}", text_of(drop.loss.source, drop.source_mac),
                            text_of(drop.loss.destination, drop.destination_mac), kind_of(drop));
}

}  // namespace

std::string drop_lines(std::span<const DropSummary> drops, size_t limit) {
  struct Total {
    uint64_t count = 0;
    double last = 0;
  };
  using Line = std::pair<std::string, uint64_t>;  // with its sampling rate
  std::map<Line, Total> totals;
  for (const DropSummary& drop : drops) {
    Total& total = totals[{printable(sentence_of(drop)), drop.sampling_rate}];
    total = {total.count + drop.count, std::max(total.last, drop.loss.last)};
  }
  std::vector<std::pair<Line, Total>> lines(totals.begin(), totals.end());
  std::ranges::sort(lines, [](const auto& left, const auto& right) {
    return std::tie(right.second.count, left.first) < std::tie(left.second.count, right.first);
  });

  std::string text;
  for (const auto& [line, total] : std::span(lines).first(shown_of(lines.size(), limit))) {
    const auto& [sentence, rate] = line;
    text += fmt::format("{}  {}, {}{}\n", diagnose::why::zoned_clock_text(total.last), sentence,
                        total.count == 1 ? "once" : fmt::format("{} times", total.count),
                        rate > 0 ? fmt::format(" in samples of 1 in {}", rate) : "");
  }
  return text + rest_of(lines.size(), limit);
}

}  // namespace fabricscope::cli
