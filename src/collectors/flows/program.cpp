#include "collectors/flows/program.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/utsname.h>

#include <algorithm>
#include <atomic>
#include <bitset>

#include "collectors/flows/uverbs_layout.hpp"
#include "fabricscope/text.hpp"
// After the structs that it names.
#include "bpf/flows.skel.h"

namespace fabricscope::flows {
namespace {

struct Loss {
  std::string_view stage;
  Cause cause;
  std::string_view message;
};

constexpr Loss kLosses[LOSS_KINDS] = {
    {"queue_pairs", Cause::limit, "the table is full; raise flows.max_queue_pairs"},
    {"flows", Cause::limit, "the table is full; raise flows.max_queue_pairs"},
    {"events", Cause::limit, "processes started faster than they could be looked at"},
    {"request", Cause::limit, "a chain or a scatter list was too long, and its end went uncounted"},
    {"request", Cause::malformed, "a process passed something that could not be read"},
    {"survey", Cause::limit, "a process has no queue pair among its 16,384 oldest verbs objects"},
};

// Only the daemon deletes flows, but a queue pair that goes meanwhile starts the walk over.
template <class Key>
std::vector<Key> keys_of(const bpf_map* map) {
  std::vector<Key> keys;
  Key key{};
  while (keys.size() < bpf_map__max_entries(map) &&
         bpf_map__get_next_key(map, keys.empty() ? nullptr : &keys.back(), &key, sizeof key) == 0) {
    keys.push_back(key);
  }
  return keys;
}

template <class Value>
std::optional<Value> look_up(const bpf_map* map, const auto& key) {
  Value value{};
  if (bpf_map__lookup_elem(map, &key, sizeof key, &value, sizeof value, 0) < 0) return std::nullopt;
  return value;
}

void erase(const bpf_map* map, const auto& key) {
  bpf_map__delete_elem(map, &key, sizeof key, 0);
}

// The verifier's log ends with its objection and a line of statistics.
Error refusal(int code, std::string_view log) {
  const auto lines = split(log, '\n');
  if (code == EPERM || lines.size() < 2) return system_failure(code);
  return failure(Cause::unsupported, R"(the verifier says "{}"; Linux 5.15 or later is needed)",
                 lines[lines.size() - 2]);
}

}  // namespace

Result<std::unique_ptr<Program>> Program::load(Mechanism mechanism, uint32_t max_queue_pairs) {
  libbpf_set_print(nullptr);
  std::unique_ptr<Program> program(new Program(mechanism));
  utsname system{};
  uname(&system);
  program->probes_returns_ = return_probes_are_safe(system.release);

  if (const auto whole = program->load_object(max_queue_pairs, true); !whole) {
    program->blindness_ = whole.error();
    TRY(program->load_object(max_queue_pairs, false).within("cannot load the probes"));
  }
  const auto keep = [](void* sightings, void* data, size_t /*size*/) {
    auto& kept = *static_cast<std::vector<sighting>*>(sightings);
    kept.push_back(*static_cast<const sighting*>(data));
    return kept.size() < 256 ? 0 : -EAGAIN;  // a flood must not keep the next pass waiting
  };
  program->ring_ = ring_buffer__new(bpf_map__fd(program->bpf_->maps.sightings), keep,
                                    &program->sightings_, nullptr);
  if (program->ring_ == nullptr) return system_failure(errno, "cannot map the ring");
  return program;
}

Result<void> Program::load_object(uint32_t max_queue_pairs, bool with_tracing) {
  flows_bpf__destroy(bpf_);
  std::string log(64 << 10, '\0');  // the verifier's, which libbpf asks for only after a refusal
  bpf_object_open_opts options{.sz = sizeof options};
  options.kernel_log_buf = log.data();
  options.kernel_log_size = log.size();
  bpf_ = flows_bpf__open_opts(&options);
  if (bpf_ == nullptr) return system_failure(errno);
  bpf_map__set_max_entries(bpf_->maps.queue_pairs, max_queue_pairs);
  bpf_map__set_max_entries(bpf_->maps.flows, 2 * max_queue_pairs);
  bpf_program__set_autoload(bpf_->progs.on_mmap, with_tracing);
  bpf_program__set_autoload(bpf_->progs.list_queue_pairs, with_tracing);
  if (mechanism_ == Mechanism::multi) {
    for (bpf_program* uprobe : {bpf_->progs.on_post, bpf_->progs.on_setup}) {
      bpf_program__set_expected_attach_type(uprobe,
                                            static_cast<bpf_attach_type>(kAttachUprobeMulti));
    }
  }
  if (const int error = flows_bpf__load(bpf_); error < 0) return refusal(-error, log.c_str());
  if (const int error = flows_bpf__attach(bpf_); error < 0) return system_failure(-error);
  return {};
}

Program::~Program() {
  ring_buffer__free(ring_);
  flows_bpf__destroy(bpf_);
}

Duration Program::trap_cost(trap kind) const {
  return Duration(bpf_->bss->trap_ns[kind]);
}

void Program::set_trap_cost(trap kind, Duration cost) {
  std::atomic_ref(bpf_->bss->trap_ns[kind]).store(cost.count());
}

Result<void> Program::attach(const MappedFile& file, std::span<const Site> sites, Links& links,
                             Scope scope) const {
  if (sites.empty()) return {};
  const bool is_setup = sites[0].purpose >= ROLE_ALLOC_PD;
  Uprobes entries{.program = bpf_program__fd(is_setup ? bpf_->progs.on_setup : bpf_->progs.on_post),
                  .file = file.fd.get(),
                  .pid = scope.pid};
  Uprobes returns = entries;
  returns.on_return = true;
  for (const Site& site : sites) {
    Uprobes& probes = site.purpose == ROLE_CREATED_AH ? returns : entries;
    const uint64_t kind = site.is_stepped ? TRAP_STEPPED : TRAP_EMULATED;
    probes.offsets.push_back(site.offset);
    probes.cookies.push_back(uint64_t{scope.round} << 32 | kind << ROLE_BITS | site.purpose);
  }
  TRY(flows::attach(mechanism_, entries, links));
  return probes_returns_ ? flows::attach(mechanism_, returns, links) : Result<void>();
}

Result<gate*> Program::add_gate(process_id process) {
  std::bitset<MAX_GATES> taken;
  for (const auto& [other, number] : gate_numbers_) taken.set(number);
  if (taken.all()) return failure(Cause::limit, "more than {} processes post", taken.size());
  uint32_t number = 0;
  while (taken[number]) ++number;

  gate& fresh = bpf_->bss->gates[number] = {.period_ns = 1};
  if (const int error = bpf_map__update_elem(bpf_->maps.gate_numbers, &process, sizeof process,
                                             &number, sizeof number, BPF_ANY)) {
    return system_failure(-error);
  }
  gate_numbers_[process] = number;
  return &fresh;
}

void Program::remove_gate(process_id process) {
  if (gate_numbers_.erase(process) > 0) erase(bpf_->maps.gate_numbers, process);
}

int Program::descriptor() const {
  return ring_buffer__epoll_fd(ring_);
}

std::vector<sighting> Program::take_sightings() {
  ring_buffer__consume(ring_);
  return std::exchange(sightings_, {});
}

Result<std::vector<object_key>> Program::survey() {
  std::vector<object_key> found;
  if (blindness_) return found;
  if (bpf_->bss->uverbs.file_objects == 0) {
    const std::optional<uverbs_layout> layout = TRY(read_uverbs_layout());
    if (!layout) return found;
    bpf_->bss->uverbs = *layout;
  }
  const sys::Fd walk =
      TRY(sys::Fd::adopt(bpf_iter_create(bpf_link__fd(bpf_->links.list_queue_pairs))));
  std::array<object_key, 256> keys{};
  while (const ssize_t size = read(walk.get(), keys.data(), sizeof keys)) {
    if (size < 0 && errno != EAGAIN)
      return system_failure(errno);  // that one is a long walk's pause
    found.insert(found.end(), keys.data(),
                 keys.data() + std::max<ssize_t>(size, 0) / sizeof keys[0]);
  }
  return found;
}

std::vector<object_key> Program::queue_pair_keys() const {
  return keys_of<object_key>(bpf_->maps.queue_pairs);
}

void Program::forget(const object_key& queue_pair) const {
  erase(bpf_->maps.queue_pairs, queue_pair);
}

// The queue pair is looked up first: once that is gone, the sums are final.
std::vector<Harvested> Program::harvest() const {
  std::vector<Harvested> flows;
  const auto take = [&](const bpf_map* map, const flow_key& key, bool is_over) {
    const auto sums = look_up<flow_sums>(map, key);
    if (sums && sums->active_ns > 0) flows.push_back({key, *sums, is_over});
    if (is_over) erase(map, key);
  };
  for (const flow_key& key : keys_of<flow_key>(bpf_->maps.flows)) {
    const auto pair = look_up<queue_pair>(bpf_->maps.queue_pairs, key.queue_pair);
    take(bpf_->maps.flows, key, !pair || pair->born_ns != key.born_ns);
  }
  for (const flow_key& key : keys_of<flow_key>(bpf_->maps.other_flows)) {
    take(bpf_->maps.other_flows, key, !gate_numbers_.contains(key.queue_pair.process));
  }
  return flows;
}

void Program::count_losses(Failures& failures) {
  for (size_t kind = 0; kind < LOSS_KINDS; ++kind) {
    const uint64_t total = std::atomic_ref(bpf_->bss->losses[kind]).load();
    if (const uint64_t more = total - std::exchange(counted_losses_.at(kind), total)) {
      const Loss& loss = kLosses[kind];
      failures.count(loss.stage, {loss.cause, std::string(loss.message)}, more);
    }
  }
}

}  // namespace fabricscope::flows
