// The reader of each format, for read.cpp to choose from.
#pragma once

#include "formats/cabling/cabling.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::cabling {

bool is_ibnetdiscover(Lines lines);
Result<Cabling> read_ibnetdiscover(Lines lines);

bool is_slurm(Lines lines);
Result<Cabling> read_slurm(Lines lines);

bool is_table(Lines lines);
Result<Cabling> read_table(Lines lines);

// YAML or JSON.
bool is_document(Lines lines);
Result<Cabling> read_document(const std::string& text);

}  // namespace fabricscope::cabling
