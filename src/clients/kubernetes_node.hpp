// One Node's labels, annotations and conditions: reading them, changing some, and when to try
// again.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "clients/kubernetes.hpp"

namespace fabricscope::kubernetes {

// The form of a Node's name, and of a key's prefix (RFC 1123, in lower case).
bool is_subdomain(std::string_view text);
bool is_label_key(std::string_view text);

using Entries = std::map<std::string, std::string, std::less<>>;

struct Node {
  std::string version;
  Entries labels;
  Entries annotations;
};

struct NodePatch {
  using Changes = std::map<std::string, std::optional<std::string>>;  // no value removes the key

  Changes labels;
  Changes annotations;

  bool empty() const { return labels.empty() && annotations.empty(); }
  bool operator==(const NodePatch&) const = default;

  // Where both have a key, `other` wins.
  void add(const NodePatch& other);
  void apply_to(Node& node) const;
  // Without what is so already.
  NodePatch missing_from(const Node& node) const;
};

struct Condition {
  std::string status;  // True, False or Unknown
  std::string reason;
  std::string message;

  bool operator==(const Condition&) const = default;
};

// Its errors end with the cure.
class NodeClient {
 public:
  // The server's cache spares etcd, and may be a moment behind.
  enum class From { cache, storage };

  NodeClient(const Settings& settings, std::string name)
      : client_(settings), name_(std::move(name)) {}

  Result<Node> read(From from);
  // Refused with 409 unless the Node is still as `seen`. Returns it as it has become.
  Result<Node> patch(const Node& seen, const NodePatch& changes);

  // From the server's cache.
  Result<std::optional<Condition>> read_condition(std::string_view type);
  // These leave the other conditions alone, whatever became of them meanwhile.
  Result<void> set_condition(std::string_view type, const Condition& condition, bool is_transition);
  Result<void> remove_condition(std::string_view type);

  const Refusal& last_refusal() const { return client_.last_refusal(); }

 private:
  Result<Node> send(Request request, std::string_view doing);
  Result<void> patch_condition(const std::string& entry);
  Error explain(const Error& error, std::string_view doing) const;

  Client client_;
  const std::string name_;
};

// The wait after so many failures in a row. It doubles up to `longest`, and `chance`, from 0 to 1,
// spreads it so that a cluster's nodes do not return together. Retry-After comes on top.
Duration retry_wait(const Refusal& refusal, int failures, Duration longest, double chance);

// Whether trying again soon is likely to work.
bool is_passing(const Refusal& refusal);

}  // namespace fabricscope::kubernetes
