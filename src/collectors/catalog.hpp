// Every collector, which of them are on, and what each may do.
#pragma once

#include <span>

#include "fabricscope/collector.hpp"
#include "sys/capabilities.hpp"

namespace fabricscope {

std::span<const CollectorType* const> catalog();

Result<void> check_collector_name(std::string_view name);

// Names, "default" for those that are on unless told otherwise, and "-name" to leave one out.
inline constexpr Setting<TextList> kCollectors{
    "collectors", "default", {.check = check_collector_name}};

bool is_on(const CollectorType& type, const Settings& settings);

// Those that it has a use for under any settings. The daemon keeps no others for it.
sys::Capabilities capabilities_of(const CollectorType& type);

}  // namespace fabricscope
