#include "formats/cabling/read.hpp"

#include <algorithm>

#include "formats/cabling/cells.hpp"
#include "formats/cabling/readers.hpp"

namespace fabricscope::cabling {

Result<Cabling> read_cabling(std::string_view bytes) {
  TRY(refuse_workbook(bytes));
  const std::string text = plain_text(bytes);
  const std::vector<Line> lines = lines_of(text);
  const auto first = std::ranges::find_if_not(lines, &Line::is_blank_or_comment);
  if (first == lines.end()) return failure(Cause::malformed, "is empty");

  if (is_table(lines)) return read_table(lines);
  if (is_slurm(lines)) return read_slurm(lines);
  if (is_ibnetdiscover(lines)) return read_ibnetdiscover(lines);
  if (is_document(lines)) return read_document(text);
  return fault(first->number,
               "{} does not begin ibnetdiscover's output, Slurm's topology, YAML, JSON, or a table "
               "with the headings `host` and `switch`",
               shown(first->text));
}

}  // namespace fabricscope::cabling
