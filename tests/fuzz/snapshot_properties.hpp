// What one fabricscope saves or serves for another: a snapshot, its parts, and the known ports.
#pragma once

#include "diagnose/checks/port_memory.hpp"
#include "diagnose/checks/verdict_json.hpp"
#include "diagnose/snapshot/file.hpp"
#include "diagnose/snapshot/sha256.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

// Times are rounded on the way in, so it is from the second writing on that nothing may change.
template <class T>
bool check_rewriting(const Result<T>& value, Result<T> (*read)(std::string_view), auto write) {
  if (!is_taken(value)) return false;
  const std::string text = write(*value);
  demand(is_utf8(text), "what is written is UTF-8");
  const Result<T> again = read(text);
  demand(static_cast<bool>(again), "what is written can be read");
  const Result<T> third = read(write(*again));
  demand(third && write(*third) == write(*again), "reading and writing lose nothing");
  return true;
}

inline bool check_known_ports(std::string_view file) {
  return check_rewriting(diagnose::decode_known_ports(file), diagnose::decode_known_ports,
                         diagnose::encode_known_ports);
}

// With the hash that fits, or no input would get past it.
inline Result<diagnose::SavedSnapshot> read_sealed(std::string_view body) {
  diagnose::Sha256 hash;
  hash.add(body);
  const MemoryFile file(fmt::format("{}\"sha256\":\"{}\"}}\n", body, hash.finish()));
  return diagnose::read_snapshot(file.path());
}

inline bool check_saved(const Result<diagnose::SavedSnapshot>& saved) {
  using namespace diagnose;
  if (!is_taken(saved)) {
    demand(is_one_clean_line(saved.error().message), "a refusal is printable");
    return false;
  }
  demand(std::ranges::is_sorted(saved->evidence.observations, {}, &Observation::name),
         "observations are in the order of their names");
  const auto write = [](const auto& part) { return to_json(part); };
  check_rewriting<Evidence>(saved->evidence, evidence_from_json, write);
  check_rewriting<Recording>(saved->history, recording_from_json, write);
  check_rewriting<Verdict>(saved->verdict, verdict_from_json,
                           [](const Verdict& verdict) { return verdict_to_json(verdict); });
  return true;
}

inline bool check_snapshot(std::string_view body) {
  return check_saved(read_sealed(body));
}

}  // namespace fabricscope::fuzz
