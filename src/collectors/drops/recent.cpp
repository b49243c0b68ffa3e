#include "collectors/drops/recent.hpp"

#include <type_traits>

namespace fabricscope::drops {
namespace {

using Field = Record::Field;
using FieldValue = decltype(Field::value);

constexpr std::pair<std::string_view, std::string_view Drop::*> kTexts[] = {
    {"switch", &Drop::switch_name},
    {"switch_port", &Drop::switch_port},
    {"input_port", &Drop::input_port},
    {"output_port", &Drop::output_port},
    {"trap_group", &Drop::trap_group},
    {"trap", &Drop::trap},
    {"kernel_reason", &Drop::kernel_reason},
    {"function", &Drop::function},
    {"acl", &Drop::acl},
};

std::string_view clipped(std::string_view text) {
  return text.substr(0, Recent::kMostTextBytes);
}

template <class... Values>
  requires(std::has_unique_object_representations_v<Values> && ...)
void append(std::string& key, const Values&... values) {
  (key.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

void write_key(const Drop& drop, std::string& key) {
  key.clear();
  append(key, drop.origin, canonical_drop_reason(drop.reason), drop.queue.value_or(UINT32_MAX),
         drop.sampling_rate.value_or(0));
  for (const auto& [name, member] : kTexts) {
    const std::string_view text = clipped(drop.*member);
    key.append(1, static_cast<char>(text.size())).append(text);
  }

  const auto& [ethernet, vxlan, ip, transport, roce, length] = drop.headers;
  if (ethernet && ethernet->vlan) append(key, 'q', ethernet->vlan->id);
  if (ethernet && !ip) {
    append(key, 'e', ethernet->source, ethernet->destination, ethernet->ether_type);
  }
  if (vxlan) append(key, 'v', vxlan->vni);
  if (ip) append(key, 'i', ip->source, ip->destination, ip->protocol);
  // An adapter that sprays a queue pair over many paths varies its source port.
  if (transport) {
    append(key, 't', transport->destination_port);
    if (!drop.headers.is_roce()) append(key, transport->source_port);
  }
  if (roce) {
    append(key, 'r', roce->destination_queue_pair);
    key.append(roce->operation());
  }
}

template <class T, class Number>
FieldValue number(const std::optional<T>& header, Number T::* member) {
  return header ? FieldValue(uint64_t{*header.*member}) : FieldValue();
}

FieldValue number(std::optional<uint32_t> value) {
  return value ? FieldValue(uint64_t{*value}) : FieldValue();
}

}  // namespace

std::string_view name_of(Origin origin) {
  constexpr std::string_view kNames[] = {"notified", "sampled", "software", "hardware"};
  return kNames[static_cast<size_t>(origin)];
}

// What a record is about: its first drop, with text of its own.
class Recent::Subject {
 public:
  explicit Subject(const Drop& drop) : drop_(drop) {
    for (const auto& [name, member] : kTexts) text_.append(clipped(drop.*member));
    size_t start = 0;
    for (const auto& [name, member] : kTexts) {
      drop_.*member = std::string_view(text_).substr(start, clipped(drop.*member).size());
      start += (drop_.*member).size();
    }
  }
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;

  const Drop& drop() const { return drop_; }

 private:
  Drop drop_;
  std::string text_;
};

class Recent::Published : public Record {
 public:
  explicit Published(const Entry& entry) : subject_(entry.subject), tally_(entry.tally) {
    const packet::Headers& headers = subject_->drop().headers;
    if (headers.ethernet) {
      source_mac_ = packet::text_of(headers.ethernet->source);
      destination_mac_ = packet::text_of(headers.ethernet->destination);
    }
    if (headers.ip) {
      source_ = headers.ip->source.text();
      destination_ = headers.ip->destination.text();
      protocol_ = headers.is_roce() ? "roce" : packet::protocol_name(headers.ip->protocol);
    }
  }

  std::vector<Field> fields() const override {
    const Drop& drop = subject_->drop();
    const auto& [ethernet, vxlan, ip, transport, roce, length] = drop.headers;
    std::vector<Field> fields{
        {"first_timestamp_seconds", seconds(tally_.first.time_since_epoch())},
        {"last_timestamp_seconds", seconds(tally_.last.time_since_epoch())},
        {"count", tally_.count},
        {"origin", name_of(drop.origin)},
        {"sampling_rate", number(drop.sampling_rate)},
        {"reason", drop_reason_name(drop.reason)},
    };
    for (const auto& [name, member] : kTexts) fields.push_back({name, drop.*member});
    fields.insert(fields.end(),
                  {
                      {"queue", number(drop.queue)},
                      {"packet_bytes", number(drop.packet_bytes)},
                      {"source_mac", source_mac_},
                      {"destination_mac", destination_mac_},
                      {"ether_type", number(ethernet, &packet::Ethernet::ether_type)},
                      {"vlan", number(ethernet ? ethernet->vlan : std::nullopt, &packet::Vlan::id)},
                      {"vni", number(vxlan, &packet::Vxlan::vni)},
                      {"source_address", source_},
                      {"destination_address", destination_},
                      {"dscp", number(ip, &packet::Ip::dscp)},
                      {"protocol", protocol_},
                      {"source_port", number(transport, &packet::Transport::source_port)},
                      {"destination_port", number(transport, &packet::Transport::destination_port)},
                      {"operation", roce ? roce->operation() : ""},
                      {"queue_pair", number(roce, &packet::Roce::destination_queue_pair)},
                  });
    return fields;
  }

 private:
  std::shared_ptr<const Subject> subject_;
  Tally tally_;
  std::string source_mac_;
  std::string destination_mac_;
  std::string source_;
  std::string destination_;
  std::string protocol_;
};

void Recent::add(const Drop& drop, Instant now, WallTime wall) {
  write_key(drop, key_);
  const auto found = newest_.find(key_);
  const bool goes_on = found != newest_.end() && now - found->second->opened < kSpan;
  Entry& entry = goes_on ? *found->second : open(drop, now, wall);
  ++entry.tally.count;
  entry.tally.last = wall;
  entry.published.reset();
}

Recent::Entry& Recent::open(const Drop& drop, Instant now, WallTime wall) {
  Entries& entries = drop.headers.is_roce() ? roce_ : others_;
  if (entries.size() >= (drop.headers.is_roce() ? kMostRoceRecords : kMostOtherRecords)) {
    forget_oldest(entries);
    ++displaced_;
  }
  entries.push_back({key_, now, std::make_shared<const Subject>(drop), {.first = wall}});
  Entry& entry = entries.back();
  newest_.erase(key_);  // whose key points into an earlier entry
  newest_.emplace(entry.key, &entry);
  return entry;
}

void Recent::forget_oldest(Entries& entries) {
  const auto found = newest_.find(entries.front().key);
  if (found != newest_.end() && found->second == &entries.front()) newest_.erase(found);
  entries.pop_front();
}

void Recent::emit(Instant now, Batch& batch) {
  for (Entries* entries : {&roce_, &others_}) {
    while (!entries->empty() && now - entries->front().opened > kKept) forget_oldest(*entries);
    for (Entry& entry : *entries) {
      if (!entry.published) entry.published = std::make_shared<const Published>(entry);
      batch.add(entry.published);
    }
  }
}

}  // namespace fabricscope::drops
