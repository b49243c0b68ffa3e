#include "fabricscope/result.hpp"

#include <cerrno>
#include <system_error>

#include "fabricscope/text.hpp"

namespace fabricscope {
namespace {

Cause cause_of(int code) {
  switch (code) {
    case EOPNOTSUPP: return Cause::unsupported;
    case EACCES:
    case EPERM: return Cause::denied;
    case ENOENT:
    case ENODEV:
    case ENXIO: return Cause::missing;
    case ETIMEDOUT: return Cause::timeout;
    case EMFILE:
    case ENFILE:
    case ENOMEM: return Cause::limit;
    default: return Cause::failed;
  }
}

}  // namespace

std::string_view name_of(Cause cause) {
  switch (cause) {
    case Cause::unsupported: return "unsupported";
    case Cause::denied: return "denied";
    case Cause::missing: return "missing";
    case Cause::malformed: return "malformed";
    case Cause::timeout: return "timeout";
    case Cause::limit: return "limit";
    case Cause::failed: break;
  }
  return "failed";
}

Error Error::within(std::string_view context) const {
  return {cause, context.empty() ? message : fmt::format("{}: {}", context, message), code};
}

Error system_failure(int code, std::string_view context) {
  return Error{cause_of(code), lower_case(std::generic_category().message(code)), code}.within(
      context);
}

}  // namespace fabricscope
