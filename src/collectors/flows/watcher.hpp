// Follows the processes that use verbs, from their first sighting to their end, and keeps probes on
// their libraries meanwhile.
#pragma once

#include <map>
#include <set>

#include "collectors/flows/errands.hpp"
#include "collectors/flows/pacer.hpp"
#include "owners/resolver.hpp"

namespace fabricscope::flows {

class Watcher {
 public:
  static constexpr size_t kMaxProcesses = 4096;

  // With `commands`, only processes whose name matches one are touched.
  Watcher(Program& program, Pacer& pacer, owners::Resolver& resolver, Failures& failures,
          TextList commands)
      : program_(program),
        pacer_(pacer),
        resolver_(resolver),
        failures_(failures),
        commands_(std::move(commands)) {}

  void follow_sightings();
  // For what no sighting told of: processes with the library, and those with queue pairs.
  void survey_libraries();
  void survey_queue_pairs();
  // The probes tell of each thing once, so what failed for a passing reason is kept for this.
  void retry_failures();

  const owners::Origin* origin_of(process_id process) const;
  // Those with a provider that could not be probed.
  std::vector<process_id> with_gaps() const;

  // Forgets the queue pairs of processes that have ended, so that their flows are over, and
  // returns how many others there are. Such a process is known until release_ended().
  size_t notice_ends();
  void release_ended();

 private:
  struct Process {
    Target target;
    owners::Origin origin;
    std::set<MappedFile::Identity> libraries;
    std::vector<Sites> providers;  // the first few
    std::set<uint64_t> surveyed;   // queue pairs whose provider is probed
    std::map<std::pair<uint64_t, uint64_t>, function_table> tables_to_retry;
    bool has_library_to_retry = false;
    bool has_lost_table = false;  // for good
    bool has_ended = false;
  };

  struct Library {
    Links links;
    bool is_whole = false;  // every probe is on
  };

  Process* watch(const Result<Target>& target);
  void survey(Process& process, std::set<uint64_t> queue_pairs);
  void probe_libraries(Process& process);
  bool probe_provider(Process& process, const function_table& table);
  void probe_like_siblings(const Process& process);
  void release_libraries(const std::function<bool(const MappedFile::Identity&)>& is_obsolete);

  Program& program_;
  Pacer& pacer_;
  owners::Resolver& resolver_;
  Failures& failures_;
  TextList commands_;
  Errands errands_;
  std::map<process_id, Process> processes_;
  std::map<MappedFile::Identity, Library> libraries_;
};

}  // namespace fabricscope::flows
