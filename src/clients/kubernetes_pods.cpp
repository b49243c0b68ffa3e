#include "clients/kubernetes_pods.hpp"

#include <pthread.h>

#include <algorithm>
#include <random>

#include "formats/json_parse.hpp"
#include "sys/capabilities.hpp"

namespace fabricscope::kubernetes {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxListBytes = 16 << 20;
constexpr size_t kMaxEventBytes = 4 << 20;  // etcd takes no object over 1.5 MiB
constexpr size_t kMaxNameBytes = 253;
constexpr int kPodsInPage = 25;  // each can have 256 KiB of annotations
constexpr int kMostPages = 1000;
constexpr Duration kWatchTime = 5min;
constexpr Duration kShortestPause = 250ms;
constexpr Duration kLongestPause = 1min;

// Controllers that make their Pods through another kind, and leave their name in a label.
struct Outer {
  std::string_view kind;
  std::string_view name_label;
  std::string_view proof_label{};
  std::string_view proof{};
};

constexpr Outer kOuters[] = {
    {"JobSet", "jobset.sigs.k8s.io/jobset-name"},
    {"LeaderWorkerSet", "leaderworkerset.sigs.k8s.io/name"},
    // Its launcher is a Job.
    {"MPIJob", "training.kubeflow.org/job-name", "training.kubeflow.org/operator-name",
     "mpi-operator"},
};

constexpr std::string_view kMirrorAnnotation = "kubernetes.io/config.mirror";
constexpr std::string_view kKeys[] = {"type",
                                      "object",
                                      "code",
                                      "message",
                                      "items",
                                      "metadata",
                                      "resourceVersion",
                                      "continue",
                                      "uid",
                                      "namespace",
                                      "name",
                                      "ownerReferences",
                                      "kind",
                                      "controller",
                                      "labels",
                                      "pod-template-hash",
                                      "annotations",
                                      kMirrorAnnotation};

const Json& member(const Json& object, std::string_view key) {
  static const Json kNothing;
  const auto found = object.find(key);
  return found == object.end() ? kNothing : *found;
}

std::string text(const Json& object, std::string_view key, size_t most = kMaxNameBytes) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get_ref<const std::string&>().substr(0, most) : "";
}

bool is_read(const Json& key) {
  const std::string_view name = key.get_ref<const std::string&>();
  return std::ranges::count(kKeys, name) > 0 ||
         std::ranges::any_of(kOuters, [&](const Outer& outer) {
           return name == outer.name_label || name == outer.proof_label;
         });
}

// A Pod's author chooses its metadata, which as a tree takes ten times its size. So the parser
// keeps only the keys that are read, and of the owner references only the controller.
Json parse(std::string_view document) {
  int references_at = -1;  // the depth of the list that is being read
  const auto keeps = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (event == Json::parse_event_t::key) {
      if (depth <= references_at) references_at = -1;
      if (parsed == "ownerReferences") references_at = depth;
      return is_read(parsed);
    }
    const bool is_reference = event == Json::parse_event_t::object_end && references_at >= 0 &&
                              depth == references_at + 1;
    return !is_reference || member(parsed, "controller") == true;
  };
  return try_parse_json<Json>(document, keeps);
}

std::string workload_of(const Json& metadata) {
  const Json& labels = member(metadata, "labels");
  for (const Outer& outer : kOuters) {
    const std::string name = text(labels, outer.name_label);
    const bool proven = outer.proof_label.empty() || text(labels, outer.proof_label) == outer.proof;
    if (!name.empty() && proven) return fmt::format("{}/{}", outer.kind, name);
  }
  for (const Json& reference : member(metadata, "ownerReferences")) {
    const std::string kind = text(reference, "kind");
    const std::string name = text(reference, "name");
    if (kind.empty() || kind == "Node") continue;
    const std::string hash = "-" + text(labels, "pod-template-hash");
    if (kind == "ReplicaSet" && name.ends_with(hash)) {
      return "Deployment/" + name.substr(0, name.size() - hash.size());
    }
    return fmt::format("{}/{}", kind, name);
  }
  return {};
}

// A static Pod's mirror has a UID of its own, and the kubelet's in an annotation. Anyone can write
// that annotation, but only a hash is taken from it, so it cannot claim an ordinary Pod.
std::string uid_of(const Json& metadata) {
  const std::string hash = text(member(metadata, "annotations"), kMirrorAnnotation);
  return hash.size() == 32 ? hash : text(metadata, "uid");
}

Result<void> keep(const Json& metadata, std::map<std::string, Pod>& pods) {
  const std::string uid = uid_of(metadata);
  if (pods.size() == PodWatch::kMaxPods && !pods.contains(uid)) {
    return failure(Cause::limit, "more than {} Pods on this node", PodWatch::kMaxPods);
  }
  pods[uid] = {text(metadata, "namespace"), text(metadata, "name"), workload_of(metadata)};
  return {};
}

std::string metadata_only(std::string_view kind) {
  return fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", kind);
}

// So that a cluster's nodes do not all return in the same second.
Duration jittered(Duration longest) {
  std::random_device random;
  return Duration(std::uniform_int_distribution(longest.count() / 2, longest.count())(random));
}

// This thread parses what the network sends.
Result<void> confine_thread() {
  pthread_setname_np(pthread_self(), "pods");
  return sys::drop_thread_capabilities();
}

}  // namespace

PodWatch::PodWatch(const Settings& settings, const std::string& node)
    : client_(settings),
      path_("/api/v1/pods?fieldSelector=" + escape("spec.nodeName=" + node)),
      thread_(&PodWatch::run, this) {}

PodWatch::~PodWatch() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  client_.cancel();
  thread_.join();
}

void PodWatch::await_list(Duration patience) const {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, started_ + patience, [this] { return tried_; });
}

std::optional<Pod> PodWatch::find(const std::string& uid) const {
  const std::lock_guard lock(mutex_);
  const auto found = pods_.find(uid);
  return found == pods_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Error> PodWatch::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

void PodWatch::run() {
  const Result<void> confined = confine_thread();
  for (Duration pause = kShortestPause;; pause = std::min(2 * pause, kLongestPause)) {
    const Instant began = std::chrono::steady_clock::now();
    Result<void> outcome = confined;
    if (outcome && version_.empty()) {
      outcome = list(false);
      if (!outcome && outcome.error().cause == Cause::limit) outcome = list(true);
    }
    if (outcome) outcome = watch();
    // Only a watch that lasted shows that the server is well.
    if (std::chrono::steady_clock::now() - began > kLongestPause) pause = kShortestPause;

    std::unique_lock lock(mutex_);
    if (!outcome && outcome.error().code == ESTALE) {
      version_.clear();
    } else if (!outcome) {
      // Going on from the same place would meet the same event.
      if (outcome.error().cause == Cause::limit) version_.clear();
      problem_ = outcome.error();
    }
    tried_ = true;
    changed_.notify_all();
    const Duration asked_for = std::min(client_.last_refusal().retry_after, kLongestPause);
    if (changed_.wait_for(lock, asked_for + jittered(pause), [this] { return stopping_; })) return;
  }
}

// Version 0 is answered from the server's cache, which spares etcd but comes in one piece.
Result<void> PodWatch::list(bool in_pages) {
  const std::string path =
      path_ + (in_pages ? fmt::format("&limit={}", kPodsInPage) : "&resourceVersion=0");
  std::map<std::string, Pod> pods;
  std::string next;
  for (int i = 0; i < kMostPages; ++i) {
    const Json page = parse(TRY(client_.fetch({.path = path + next,
                                               .accept = metadata_only("PartialObjectMetadataList"),
                                               .max_bytes = kMaxListBytes})));
    const std::string version = text(member(page, "metadata"), "resourceVersion");
    if (version.empty()) return failure(Cause::malformed, "the reply is not a list of Pods");
    for (const Json& item : member(page, "items")) TRY(keep(member(item, "metadata"), pods));

    next = text(member(page, "metadata"), "continue", 8192);
    if (next.empty()) {
      const std::lock_guard lock(mutex_);
      version_ = version;
      pods_ = std::move(pods);
      tried_ = true;
      changed_.notify_all();
      return {};
    }
    next = "&continue=" + escape(next);
  }
  return failure(Cause::limit, "the list has more than {} pages", kMostPages);
}

Result<void> PodWatch::watch() {
  const Duration time = jittered(kWatchTime);
  return client_.stream(
      {.path = fmt::format("{}&watch=1&allowWatchBookmarks=1&timeoutSeconds={}&resourceVersion={}",
                           path_, time / 1s, escape(version_)),
       .accept = metadata_only("PartialObjectMetadata"),
       .max_bytes = kMaxEventBytes,
       .silence = time + 30s},
      [this](std::string_view line) { return apply(line); });
}

Result<void> PodWatch::apply(std::string_view line) {
  const Json event = parse(line);
  const std::string type = text(event, "type");
  const Json& object = member(event, "object");
  const Json& metadata = member(object, "metadata");

  const std::lock_guard lock(mutex_);
  problem_.reset();
  if (line.empty()) return {};
  if (const Json& code = member(object, "code"); type == "ERROR" && code.is_number_integer()) {
    return refusal(code.get<int>(), text(object, "message"));
  }
  version_ = text(metadata, "resourceVersion");
  if (version_.empty()) return failure(Cause::malformed, "the watch sent what is not an event");
  if (type == "DELETED") pods_.erase(uid_of(metadata));
  if (type == "ADDED" || type == "MODIFIED") return keep(metadata, pods_);
  return {};
}

}  // namespace fabricscope::kubernetes
