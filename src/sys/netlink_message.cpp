#include "sys/netlink_message.hpp"

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include <algorithm>
#include <string>

namespace fabricscope::sys::netlink {

std::string_view Attribute::text() const {
  const std::string_view all(reinterpret_cast<const char*>(payload.data()), payload.size());
  return all.substr(0, all.find('\0'));
}

Attribute Attributes::Iterator::operator*() const {
  const nlattr header = *load<nlattr>(rest_);
  return {mnl_attr_get_type(&header), rest_.first(header.nla_len).subspan(sizeof header)};
}

Attributes::Iterator& Attributes::Iterator::operator++() {
  rest_ = rest_.subspan(std::min<size_t>(MNL_ALIGN(load<nlattr>(rest_)->nla_len), rest_.size()));
  return *this;
}

bool Attributes::Iterator::operator==(std::default_sentinel_t) const {
  const auto header = load<nlattr>(rest_);
  return !header || !mnl_attr_ok(&*header, static_cast<int>(rest_.size()));
}

std::optional<Attribute> Attributes::find(uint16_t type) const {
  for (const Attribute attribute : *this) {
    if (attribute.type == type) return attribute;
  }
  return std::nullopt;
}

Request::Request(uint16_t type) : bytes_(MNL_NLMSG_HDRLEN) {
  mnl_nlmsg_put_header(bytes_.data())->nlmsg_type = type;
}

Request::Request(uint16_t family, uint8_t command, uint8_t version) : Request(family) {
  family_header_size_ = GENL_HDRLEN;
  bytes_.resize(bytes_.size() + GENL_HDRLEN);
  *static_cast<genlmsghdr*>(mnl_nlmsg_put_extra_header(header(), GENL_HDRLEN)) = {command, version};
}

Request& Request::put_text(uint16_t type, std::string_view text) {
  const std::string terminated(text);
  return put_bytes(type, {reinterpret_cast<const uint8_t*>(terminated.c_str()), text.size() + 1});
}

Request& Request::put_bytes(uint16_t type, Payload bytes) {
  bytes_.resize(bytes_.size() + MNL_ATTR_HDRLEN + MNL_ALIGN(bytes.size()));
  // libmnl hands the pointer to memcpy, which must not get null even for no bytes.
  mnl_attr_put(header(), type, bytes.size(), bytes.empty() ? bytes_.data() : bytes.data());
  return *this;
}

Attributes Request::attributes() const {
  return Attributes(Payload(bytes_).subspan(MNL_NLMSG_HDRLEN + family_header_size_));
}

nlmsghdr* Request::header() {
  return reinterpret_cast<nlmsghdr*>(bytes_.data());
}

// A nest is known by its offset, since the bytes move as they grow.
size_t Request::begin_nest(uint16_t type) {
  const size_t start = bytes_.size();
  bytes_.resize(start + MNL_ATTR_HDRLEN);
  mnl_attr_nest_start(header(), type);
  return start;
}

Request& Request::end_nest(size_t start) {
  mnl_attr_nest_end(header(), reinterpret_cast<nlattr*>(&bytes_[start]));
  return *this;
}

}  // namespace fabricscope::sys::netlink
