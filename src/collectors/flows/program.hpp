// The BPF object, loaded: its programs, its maps and its ring of sightings.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "collectors/flows/failures.hpp"
#include "collectors/flows/sites.hpp"
#include "collectors/flows/uprobes.hpp"
#include "fabricscope/clock.hpp"

struct flows_bpf;
struct ring_buffer;

namespace fabricscope::flows {

struct Scope {
  uint32_t pid = 0;    // 0 for every process
  uint32_t round = 0;  // of its gate
};

// attach() and mechanism() are for any thread, and the rest for the collector's.
class Program {
 public:
  static Result<std::unique_ptr<Program>> load(Mechanism mechanism, uint32_t max_queue_pairs);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  Mechanism mechanism() const { return mechanism_; }
  // Why libraries are not sighted as they load, on a kernel that refuses tracing programs.
  const std::optional<Error>& blindness() const { return blindness_; }

  // What the probes charge for a hit, besides their own time.
  Duration trap_cost(trap kind) const;
  void set_trap_cost(trap kind, Duration cost);

  // Sites of one kind, setup or post.
  Result<void> attach(const MappedFile& file, std::span<const Site> sites, Links& links,
                      Scope scope = {}) const;

  // A closed gate with its meter at zero. Without one, a process's posts are not looked at.
  Result<gate*> add_gate(process_id process);
  void remove_gate(process_id process);

  int descriptor() const;  // readable when there are sightings
  std::vector<sighting> take_sightings();
  // The oldest queue pairs of every open device of every process.
  Result<std::vector<object_key>> survey();

  std::vector<object_key> queue_pair_keys() const;
  void forget(const object_key& queue_pair) const;

  // Every flow. Those that are over leave the map.
  std::vector<Harvested> harvest() const;

  void count_losses(Failures& failures);

 private:
  explicit Program(Mechanism mechanism) : mechanism_(mechanism) {}

  Result<void> load_object(uint32_t max_queue_pairs, bool with_tracing);

  Mechanism mechanism_;
  bool probes_returns_ = false;
  flows_bpf* bpf_ = nullptr;
  ring_buffer* ring_ = nullptr;
  std::optional<Error> blindness_;
  std::vector<sighting> sightings_;
  std::map<process_id, uint32_t> gate_numbers_;
  std::array<uint64_t, LOSS_KINDS> counted_losses_{};
};

}  // namespace fabricscope::flows
