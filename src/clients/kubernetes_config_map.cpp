#include "clients/kubernetes_config_map.hpp"

#include <openssl/evp.h>

#include "clients/kubernetes_node.hpp"
#include "formats/json_parse.hpp"

namespace fabricscope::kubernetes {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxReplyBytes = 8 << 20;

constexpr std::pair<int, std::string_view> kCures[] = {
    {401, "the token has expired or is not this cluster's"},
    {403, "the service account needs `get`, `patch` and `create` on configmaps there"},
    {404, "the namespace must exist"},
    {409, "something else keeps changing it"},
    {422, "it must not be immutable, and all its values together may have 1 MiB"},
    {429, "the API server is overloaded"},
};

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<uint8_t*>(text.data()),
                  reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes.data()),
                      reinterpret_cast<const uint8_t*>(text.data()), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (size < padding) return std::nullopt;
  bytes.resize(size - padding);
  return bytes;
}

size_t bytes_beside(const std::string& key, const Json& config_map) {
  size_t bytes = 0;
  for (const auto& [name, text] : config_map.value("data", Entries())) {
    if (name != key) bytes += text.size();
  }
  for (const auto& [name, text] : config_map.value("binaryData", Entries())) {
    if (name != key) bytes += from_base64(text).value_or("").size();
  }
  return bytes;
}

}  // namespace

Result<ConfigMapEntry::Place> ConfigMapEntry::parse_place(std::string_view text) {
  const size_t slash = text.find('/');
  const bool has_namespace = slash <= 63 && text.find('.') > slash;  // one label of a DNS name
  if (!has_namespace || !is_subdomain(text.substr(0, slash)) ||
      !is_subdomain(text.substr(slash + 1))) {
    return failure(Cause::malformed, R"("{}" is not NAMESPACE/NAME)", text);
  }
  return Place{std::string(text.substr(0, slash)), std::string(text.substr(slash + 1))};
}

Result<std::string> ConfigMapEntry::read() {
  version_.reset();
  taken_by_others_ = 0;
  const auto reply =
      client_.fetch({.path = folder() + "/" + place_.name, .max_bytes = kMaxReplyBytes});
  if (!reply && last_refusal().status == 404) return std::string();
  if (!reply) return explained(reply.error(), "reading");
  try {
    const Json object = parse_json<Json>(*reply);
    version_ = object.at("metadata").at("resourceVersion");
    taken_by_others_ = bytes_beside(key_, object);
    // `kubectl create configmap` puts a file there if it is text.
    const std::string text = object.value("data", Json::object()).value(key_, "");
    if (!text.empty()) return text;
    if (auto bytes = from_base64(object.value("binaryData", Json::object()).value(key_, ""))) {
      return *bytes;
    }
  } catch (const Json::exception&) {
    version_.reset();
  }
  return explained(failure(Cause::failed, "the reply is not a ConfigMap"), "reading");
}

Result<void> ConfigMapEntry::write(std::string_view bytes) {
  Json object;
  object["binaryData"][key_] = to_base64(bytes);
  Request request{.path = folder(),
                  .method = "POST",
                  .content_type = "application/json",
                  .max_bytes = kMaxReplyBytes};
  if (version_) {
    object["metadata"]["resourceVersion"] = *version_;
    object["data"][key_] = nullptr;
    request.path += "/" + place_.name;
    request.method = "PATCH";
    request.content_type = "application/merge-patch+json";
  } else {
    object["metadata"]["name"] = place_.name;
  }
  request.path += "?fieldManager=fabricscope";
  request.body = object.dump();
  const auto reply = client_.fetch(request);
  if (!reply) return explained(reply.error(), "writing");
  return {};
}

std::string ConfigMapEntry::title() const {
  return fmt::format("ConfigMap {}/{}", place_.namespace_, place_.name);
}

std::string ConfigMapEntry::folder() const {
  return fmt::format("/api/v1/namespaces/{}/configmaps", place_.namespace_);
}

Error ConfigMapEntry::explained(const Error& error, std::string_view doing) const {
  std::string message = fmt::format("{} {}: {}", doing, title(), error.message);
  for (const auto& [status, cure] : kCures) {
    if (status == last_refusal().status) message += fmt::format("; {}", cure);
  }
  return {Cause::failed, message, error.code};
}

}  // namespace fabricscope::kubernetes
