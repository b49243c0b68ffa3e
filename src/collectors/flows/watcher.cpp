#include "collectors/flows/watcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "fabricscope/text.hpp"

namespace fabricscope::flows {
namespace {

constexpr size_t kMaxProviders = 4;

std::string subject(const Target& target) {
  return fmt::format("process {}", target.id().pid);
}

template <class T>
bool is_worth_retrying(const Result<T>& result) {
  constexpr Cause kPassing[] = {Cause::timeout, Cause::limit, Cause::failed};
  return !result && std::ranges::count(kPassing, result.error().cause) > 0;
}

}  // namespace

void Watcher::follow_sightings() {
  for (const sighting& seen : program_.take_sightings()) {
    Process* process = watch(Target::open(seen.process));
    if (process == nullptr) continue;
    if (seen.table.post_send != 0) probe_provider(*process, seen.table);
    // The child of a fork has the library without having mapped it.
    if (seen.table.post_send == 0 || process->libraries.empty()) probe_libraries(*process);
    if (seen.table.post_send == 0) probe_like_siblings(*process);
  }
}

void Watcher::survey_libraries() {
  const auto procfs = sys::Directory::open("/proc");
  const auto entries = procfs ? procfs->list() : procfs.error();
  if (!failures_.check("survey", entries)) return;
  for (const auto& entry : *entries) {
    const auto pid = parse_count(entry.name);
    const auto target = pid ? Target::open(static_cast<uint32_t>(*pid)) : Error();
    if (!target || processes_.contains(target->id())) continue;
    if (Process* process = watch(target)) {
      probe_libraries(*process);
      if (process->libraries.empty()) processes_.erase(target->id());
    }
  }
}

void Watcher::survey_queue_pairs() {
  const auto found = program_.survey();
  if (!failures_.check("survey", found)) return;
  std::map<process_id, std::set<uint64_t>> queue_pairs;
  for (const object_key& pair : *found) queue_pairs[pair.process].insert(pair.address);
  for (auto& [id, addresses] : queue_pairs) {
    if (Process* process = watch(Target::open(id))) survey(*process, std::move(addresses));
  }
}

// Reading a process's memory takes its lock, so each queue pair is read only until that has worked.
void Watcher::survey(Process& process, std::set<uint64_t> queue_pairs) {
  std::vector<uint64_t> fresh;
  std::ranges::set_difference(queue_pairs, process.surveyed, std::back_inserter(fresh));
  if (fresh.empty()) return;
  if (process.libraries.empty()) probe_libraries(process);
  const auto tables = errands_.run(subject(process.target), [target = process.target, fresh] {
    return target.excuse(target.tables_of(fresh));
  });
  if (!failures_.check("provider", tables)) return;
  bool all_are_probed = !tables->empty();
  for (const function_table& table : *tables) all_are_probed &= probe_provider(process, table);
  if (all_are_probed) process.surveyed = std::move(queue_pairs);
}

void Watcher::retry_failures() {
  for (auto& [id, process] : processes_) {
    if (process.has_library_to_retry) probe_libraries(process);
    for (const auto& [key, table] : std::exchange(process.tables_to_retry, {})) {
      probe_provider(process, table);
    }
  }
}

Watcher::Process* Watcher::watch(const Result<Target>& target) {
  if (!failures_.check("process", target)) return nullptr;
  // The daemon's probes are nobody's work, and a second gate would displace the calibrator's.
  if (std::cmp_equal(target->id().pid, getpid())) return nullptr;
  if (const auto known = processes_.find(target->id()); known != processes_.end()) {
    return &known->second;
  }
  auto origin = target->excuse(resolver_.origin_of(target->id().pid));
  if (origin && !target->is_alive()) origin = ended();
  if (!failures_.check("process", origin)) return nullptr;
  if (!commands_.empty() && !matches_any(commands_, origin->command)) return nullptr;
  if (processes_.size() == kMaxProcesses) {
    failures_.count("process", failure(Cause::limit, "more than {} use verbs", kMaxProcesses));
    return nullptr;
  }
  return &processes_.emplace(target->id(), Process{*target, *origin}).first->second;
}

void Watcher::probe_libraries(Process& process) {
  const auto found = errands_.run(subject(process.target), [target = process.target] {
    return target.excuse(find_setup_sites(target));
  });
  process.has_library_to_retry = is_worth_retrying(found);
  if (!failures_.check("library", found)) return;
  for (const auto& [file, sites] : *found) {
    const MappedFile::Identity identity = file->identity;
    process.libraries.insert(identity);
    if (libraries_[identity].is_whole) continue;
    // A file that was written over has its functions elsewhere.
    release_libraries([&](const auto& old) { return old.inode == identity.inode; });
    Library& library = libraries_[identity];
    library.is_whole = failures_.check("attach", program_.attach(*file, sites, library.links));
    process.has_library_to_retry |= !library.is_whole;
  }
}

bool Watcher::probe_provider(Process& process, const function_table& table) {
  const auto found = errands_.run(subject(process.target), [target = process.target, table] {
    return target.excuse(find_post_sites(target, table));
  });
  const auto probed = found ? pacer_.probe(process.target, *found) : found.error();
  const std::pair key(table.post_send, builders_digest(&table));
  process.tables_to_retry.erase(key);
  if (is_worth_retrying(probed) && process.tables_to_retry.size() < kMaxProviders) {
    process.tables_to_retry.emplace(key, table);
  } else if (!probed && probed.error().cause != Cause::missing) {
    process.has_lost_table = true;
  }
  if (!failures_.check(found ? "process" : "provider", probed)) return false;
  if (process.providers.size() < kMaxProviders) process.providers.push_back(*found);
  return true;
}

// Attaching takes an RCU grace period, and a quick program posts sooner than that after its
// provider shows. Another rank of the same program tells where to wait for it.
void Watcher::probe_like_siblings(const Process& process) {
  for (const auto& [id, other] : processes_) {
    if (other.providers.empty() || other.libraries != process.libraries ||
        other.origin.uid != process.origin.uid || other.origin.command != process.origin.command) {
      continue;
    }
    for (const Sites& provider : other.providers) {
      failures_.check("process", pacer_.probe(process.target, provider));
    }
    return;
  }
}

const owners::Origin* Watcher::origin_of(process_id process) const {
  const auto known = processes_.find(process);
  return known == processes_.end() ? nullptr : &known->second.origin;
}

std::vector<process_id> Watcher::with_gaps() const {
  std::vector<process_id> ids;
  for (const auto& [id, process] : processes_) {
    if (process.has_lost_table || !process.tables_to_retry.empty()) ids.push_back(id);
  }
  return ids;
}

size_t Watcher::notice_ends() {
  std::map<process_id, bool> is_alive;
  for (auto& [id, process] : processes_) {
    process.has_ended = !process.target.is_alive();
    is_alive[id] = !process.has_ended;
    // A job's process can be moved into its cgroup, or renamed, after it has loaded the library.
    const auto origin = resolver_.origin_of(id.pid);
    if (origin && process.target.is_alive()) process.origin = *origin;
  }
  size_t others = 0;
  for (const object_key& pair : program_.queue_pair_keys()) {
    const auto [owner, is_stranger] = is_alive.try_emplace(pair.process);
    if (is_stranger) owner->second = static_cast<bool>(Target::open(pair.process));
    if (owner->second) {
      ++others;
    } else {
      program_.forget(pair);
    }
  }
  return others;
}

// A probed library keeps its file system mounted, so none is kept without a user.
void Watcher::release_ended() {
  std::set<MappedFile::Identity> used;
  for (const auto& [id, process] : processes_) {
    if (process.has_ended) {
      pacer_.release(id);
    } else {
      used.insert(process.libraries.begin(), process.libraries.end());
    }
  }
  std::erase_if(processes_, [](const auto& entry) { return entry.second.has_ended; });
  release_libraries([&](const auto& identity) { return !used.contains(identity); });
}

void Watcher::release_libraries(
    const std::function<bool(const MappedFile::Identity&)>& is_obsolete) {
  for (auto library = libraries_.begin(); library != libraries_.end();) {
    if (is_obsolete(library->first)) {
      if (Links& links = library->second.links; !links.empty()) pacer_.discard(std::move(links));
      library = libraries_.erase(library);
    } else {
      ++library;
    }
  }
}

}  // namespace fabricscope::flows
